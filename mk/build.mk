# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# Building libkblake3 and the programs.

# libkblake3: the module's own sources, built against compat/user.

CFLAGS		?= -O2 -g
WARNINGS	?= -Wall -Wextra
LIB_CPPFLAGS	:= -Icompat/user -Iinclude -I.
LIB_CFLAGS	:= -std=gnu11 -pthread -fPIC -fno-semantic-interposition -fno-strict-aliasing
blake3-target	:= $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))

include sources.mk
LIB_SRCS	:= $(blake3-core) $(blake3-stream) $(blake3-parallel) $(blake3-arch) $(blake3-user)
LIB_CPPFLAGS	+= $(if $(blake3-arch),-DBLAKE3_ARCH -I$(blake3-arch-dir))
LIB_OBJS	:= $(patsubst %,$(BUILD)/obj/lib/%.o,$(LIB_SRCS))
LIB_SONAME	:= libkblake3.so.1
LIB_SO		:= $(BUILD)/lib/libkblake3.so
LIB_STATIC	:= $(BUILD)/lib/libkblake3.a

$(BUILD)/obj/lib/%.o: %
	@mkdir -p $(@D)
	$(CC) $(LIB_CPPFLAGS) $(CPPFLAGS) $(LIB_CFLAGS) $(WARNINGS) -Wno-unused-parameter \
		$(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/lib/$(LIB_SONAME): $(LIB_OBJS) compat/user/libkblake3.map
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -pthread -shared -Wl,-soname,$(LIB_SONAME) -Wl,-Bsymbolic \
		-Wl,--version-script=compat/user/libkblake3.map -o $@ $(LIB_OBJS)

$(LIB_SO): $(BUILD)/lib/$(LIB_SONAME)
	ln -sf $(LIB_SONAME) $@

# It is one object, or a linker would leave out the constructor that chooses the backend.
$(LIB_STATIC): $(LIB_OBJS)
	@mkdir -p $(@D)
	$(CC) -r -nostdlib -o $(BUILD)/obj/libkblake3.o $^
	rm -f $@
	$(AR) rcs $@ $(BUILD)/obj/libkblake3.o

.PHONY: lib
lib: $(LIB_SO) $(LIB_STATIC) ## build libkblake3 alone
tools: lib

-include $(LIB_OBJS:.o=.d)

# The programs.  A folder tools/NAME with a main.c becomes $(BUILD)/bin/NAME,
# from all its C files, tools/lib and libkblake3.  Beside them lie its man page,
# NAME.1 or NAME.8, and its completion, NAME.bash.  LIBS_NAME adds libraries.

# Lets the programs run in place.  A packager passes RPATH= to leave it out.
RPATH		?= -Wl,-rpath,'$$ORIGIN/../lib'

# What there is to install.
TOOL_NAMES	:= $(patsubst tools/%/main.c,%,$(wildcard tools/*/main.c))
TOOL_PROGRAMS	:= $(TOOL_NAMES:%=$(BUILD)/bin/%) $(BUILD)/bin/blake3-verity-image
TOOL_MANPAGES	:= $(wildcard tools/*/*.[1-8])
TOOL_COMPLETIONS := $(wildcard tools/*/*.bash)
# For the folder of OpenSSL's modules.
PROVIDER	:= $(BUILD)/lib/ossl-modules/blake3.so
# For blake3-kmod/ beside libkblake3, where blake3-run looks.  In OpenSSL's
# folder it would replace the real legacy.so.
PROVIDER_SHIM	:= $(BUILD)/lib/blake3-kmod/legacy.so

TOOL_CPPFLAGS	:= -Iinclude -Itools/lib -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 \
		   -DVERSION='"$(VERSION)"'
TOOL_CFLAGS	:= -std=gnu11 -pthread -fPIC
# Callbacks take the arguments of their type, needed or not.
TOOL_WARNINGS	= $(WARNINGS) -Wno-unused-parameter
TOOL_LIB	:= $(BUILD)/obj/tools/libtool.a

LIBS_blake3sum		:= -lkcapi -ljson-c
LIBS_blake3ctl		:= -lkcapi -ljson-c -lkmod
LIBS_blake3-verity	:= -ldevmapper -lkeyutils -luuid -lfec -ljson-c -lcrypto -lblkid
LIBS_blake3-verity-image := $(LIBS_blake3-verity) -lfdisk -lext2fs -lcom_err -larchive -lgnutls \
			    -lcurl

tool_objs = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tools/$(1)/*.c))

$(BUILD)/obj/tools/%.o: tools/%.c debian/changelog
	@mkdir -p $(@D)
	$(CC) $(TOOL_CPPFLAGS) $(CPPFLAGS) $(TOOL_CFLAGS) $(TOOL_WARNINGS) $(CFLAGS) \
		-MMD -MP -c -o $@ $<

$(TOOL_LIB): $(call tool_objs,lib)
	rm -f $@
	$(AR) rcs $@ $^

$(foreach name,$(TOOL_NAMES),$(eval $(BUILD)/bin/$(name): $(call tool_objs,$(name))))

VERITY_OBJS	:= $(foreach folder,volume check map image cli cmd boot, \
		     $(call tool_objs,blake3-verity/$(folder)))
$(BUILD)/bin/blake3-verity: $(VERITY_OBJS)

# tools/blake3-verity/cmd/delegate.c says why there are two programs.
$(BUILD)/bin/blake3-verity-image: $(call tool_objs,blake3-verity) \
	$(filter-out %/delegate.o,$(VERITY_OBJS)) \
	$(call tool_objs,blake3-verity/builder) $(call tool_objs,blake3-verity/builder/*)

# That program carries a library to preload into mkfs, which has no sanitizer's runtime.
PRELOAD		:= $(BUILD)/obj/tools/blake3-verity/builder/mkfs/preload.so

$(PRELOAD): $(wildcard tools/blake3-verity/builder/mkfs/preload/*)
	@mkdir -p $(@D)
	$(CC) $(TOOL_CPPFLAGS) $(CPPFLAGS) $(TOOL_CFLAGS) $(TOOL_WARNINGS) \
		$(filter-out -fsanitize%,$(CFLAGS) $(LDFLAGS)) -shared -s -o $@ $(filter %.c,$^)

$(dir $(PRELOAD))stage.o: $(PRELOAD)
$(dir $(PRELOAD))stage.o: private TOOL_CPPFLAGS += -DPRELOAD_LIBRARY='"$(PRELOAD)"'

$(TOOL_PROGRAMS): $(TOOL_LIB) $(LIB_SO)
	@mkdir -p $(@D)
	$(CC) $(TOOL_CFLAGS) $(CFLAGS) $(LDFLAGS) $(RPATH) -o $@ $(filter %.o,$^) $(TOOL_LIB) \
		-L$(BUILD)/lib -lkblake3 $(LIBS_$(@F))

$(PROVIDER): $(BUILD)/obj/tools/provider/blake3.o
$(PROVIDER_SHIM): $(BUILD)/obj/tools/provider/legacy.o

$(PROVIDER) $(PROVIDER_SHIM): $(BUILD)/obj/tools/provider/digest.o $(LIB_SO)
	@mkdir -p $(@D)
	$(CC) $(TOOL_CFLAGS) $(CFLAGS) $(LDFLAGS) $(subst /../lib,/..,$(RPATH)) -shared \
		-Wl,-Bsymbolic -o $@ $(filter %.o,$^) -L$(BUILD)/lib -lkblake3 -lcrypto

tools: $(TOOL_PROGRAMS) $(PROVIDER) $(PROVIDER_SHIM)

-include $(wildcard $(addprefix $(BUILD)/obj/tools/*/,*.d */*.d */*/*.d))
