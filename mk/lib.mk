# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# libkblake3: the module's own sources, built against the shims in tools/include.

CFLAGS		?= -O2 -g
WARNINGS	?= -Wall -Wextra
LIB_CPPFLAGS	:= -Itools/include -Iinclude -I.
LIB_CFLAGS	:= -std=gnu11 -fPIC -fno-semantic-interposition -fno-strict-aliasing
LIB_ARCH	:= $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))

include sources.mk
LIB_SRCS	:= $(blake3-core) $(blake3-$(LIB_ARCH)) tools/libkblake3/init.c
LIB_CPPFLAGS	+= $(if $(blake3-$(LIB_ARCH)),-DBLAKE3_ARCH)
LIB_OBJS	:= $(patsubst %,$(BUILD)/obj/lib/%.o,$(LIB_SRCS))
LIB_SONAME	:= libkblake3.so.0
LIB_SO		:= $(BUILD)/lib/libkblake3.so

$(BUILD)/obj/lib/%.o: %
	@mkdir -p $(@D)
	$(CC) $(LIB_CPPFLAGS) $(CPPFLAGS) $(LIB_CFLAGS) $(WARNINGS) -Wno-unused-parameter \
		$(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/lib/$(LIB_SONAME): $(LIB_OBJS) tools/libkblake3/libkblake3.map
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(LIB_SONAME) -Wl,-Bsymbolic \
		-Wl,--version-script=tools/libkblake3/libkblake3.map -o $@ $(LIB_OBJS)

$(LIB_SO): $(BUILD)/lib/$(LIB_SONAME)
	ln -sf $(LIB_SONAME) $@

.PHONY: lib
lib: $(LIB_SO) ## build libkblake3 alone
tools: lib

-include $(LIB_OBJS:.o=.d)
