# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# libkblake3: the module's own sources, built against compat/user.

CFLAGS		?= -O2 -g
WARNINGS	?= -Wall -Wextra
LIB_CPPFLAGS	:= -Icompat/user -Iinclude -I.
LIB_CFLAGS	:= -std=gnu11 -fPIC -fno-semantic-interposition -fno-strict-aliasing
blake3-target	:= $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))

include sources.mk
LIB_SRCS	:= $(blake3-core) $(blake3-stream) $(blake3-arch) $(blake3-user)
LIB_CPPFLAGS	+= $(if $(blake3-arch),-DBLAKE3_ARCH -I$(blake3-arch-dir))
LIB_OBJS	:= $(patsubst %,$(BUILD)/obj/lib/%.o,$(LIB_SRCS))
LIB_SONAME	:= libkblake3.so.0
LIB_SO		:= $(BUILD)/lib/libkblake3.so

$(BUILD)/obj/lib/%.o: %
	@mkdir -p $(@D)
	$(CC) $(LIB_CPPFLAGS) $(CPPFLAGS) $(LIB_CFLAGS) $(WARNINGS) -Wno-unused-parameter \
		$(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/lib/$(LIB_SONAME): $(LIB_OBJS) compat/user/libkblake3.map
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(LIB_SONAME) -Wl,-Bsymbolic \
		-Wl,--version-script=compat/user/libkblake3.map -o $@ $(LIB_OBJS)

$(LIB_SO): $(BUILD)/lib/$(LIB_SONAME)
	ln -sf $(LIB_SONAME) $@

.PHONY: lib
lib: $(LIB_SO) ## build libkblake3 alone
tools: lib

-include $(LIB_OBJS:.o=.d)
