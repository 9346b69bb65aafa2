# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# Installing, removing and packaging.  With DESTDIR, files are copied and nothing is run.

PREFIX		?= /usr/local
BINDIR		?= $(PREFIX)/bin
LIBDIR		?= $(PREFIX)/lib
INCLUDEDIR	?= $(PREFIX)/include
DATADIR		?= $(PREFIX)/share
MANDIR		?= $(DATADIR)/man
PROVIDERDIR	?= $(LIBDIR)/ossl-modules
SYSTEMD_DIR	?= $(PREFIX)/lib/systemd

# The services that open verity volumes.  A name that ends in a dash is a prefix.
VERITY_SERVICES	:= veritysetup@ sysext sysext@ sysext- confext confext- nspawn@ portabled \
		   machined mountfsd
DROP_IN_DIRS	= $(VERITY_SERVICES:%=system/systemd-%.service.d)
GENERATORS	= $(SYSTEMD_DIR)/system-generators

# The drop-in hides OpenSSL's folder, where a machine in FIPS mode finds this provider.
FIPS_PROVIDER	= $(shell openssl info -modulesdir)/fips.so

# Their readers look nowhere else, whatever PREFIX is.
DKMS_DIR	:= /usr/src/blake3-$(VERSION)
INITRAMFS_DIR	:= /usr/share/initramfs-tools
INIT_CHECK	:= $(INITRAMFS_DIR)/scripts/init-bottom/blake3-init
DRACUT_DIR	:= /usr/lib/dracut/modules.d/90blake3

DKMS_SOURCES	:= dkms.conf debian/changelog $(blake3-files) $(blake3-headers)
DKMS_SCRIPTS	:= $(addprefix packaging/dkms/,check-kernel keep-api refresh-initramfs)

define newline


endef

# Each list below calls $(1), which is put or drop, with HOW, SOURCE and TARGET.
put		= $(call put-$(1),$(2),'$(DESTDIR)$(3)')$(newline)
drop		= rm -f '$(DESTDIR)$(3)'$(newline)
put-data	= install -D -m 644 $(1) $(2)
put-program	= install -D -m 755 $(1) $(2)
put-link	= ln -sf $(1) $(2)
put-template	= $(put-data) && $(fill-in) $(2)
put-manual	= $(put-data) && sed -i '/^\.TH /s/ blake3-kmod / "blake3-kmod $(VERSION)" /' $(2)
put-script	= $(put-program) && $(fill-in) $(2)
fill-in		= sed -i $(foreach v,PREFIX BINDIR LIBDIR INCLUDEDIR DATADIR SYSTEMD_DIR VERSION, \
			   -e 's|@$(v)@|$(subst &,\&,$($(v)))|g')

# The headers get a folder of their own, since include/crypto is not ours to take.
define tools-files
$(call $(1),program,$(BUILD)/lib/$(LIB_SONAME),$(LIBDIR)/libkblake3.so.$(VERSION))
$(call $(1),link,libkblake3.so.$(VERSION),$(LIBDIR)/$(LIB_SONAME))
$(call $(1),link,$(LIB_SONAME),$(LIBDIR)/libkblake3.so)
$(call $(1),data,$(LIB_STATIC),$(LIBDIR)/libkblake3.a)
$(foreach f,libkblake3 libkblake3-compat, \
	$(call $(1),template,packaging/$(f).pc.in,$(LIBDIR)/pkgconfig/$(f).pc))
$(foreach f,$(wildcard include/*/*.h), \
	$(call $(1),data,$(f),$(f:include/%=$(INCLUDEDIR)/kblake3/%)))
$(foreach f,$(TOOL_PROGRAMS),$(call $(1),program,$(f),$(BINDIR)/$(notdir $(f))))
$(foreach f,$(PROVIDER),$(call $(1),program,$(f),$(PROVIDERDIR)/$(notdir $(f))))
$(foreach f,$(PROVIDER_SHIM),$(call $(1),program,$(f),$(LIBDIR)/blake3-kmod/$(notdir $(f))))
$(call $(1),link,$(FIPS_PROVIDER),$(LIBDIR)/blake3-kmod/fips.so)
$(foreach d,$(DROP_IN_DIRS), \
	$(call $(1),template,packaging/systemd/provider.conf,$(SYSTEMD_DIR)/$(d)/50-blake3.conf))
$(call $(1),template,packaging/systemd/manager.conf,$(SYSTEMD_DIR)/system.conf.d/50-blake3.conf)
$(foreach f,verity integrity, \
	$(call $(1),script,packaging/systemd/$(f)setup,$(LIBDIR)/blake3-kmod/$(f)setup) \
	$(call $(1),script,packaging/systemd/$(f)-generator,$(GENERATORS)/blake3-$(f)-generator))
$(foreach f,$(TOOL_MANPAGES), \
	$(call $(1),manual,$(f),$(MANDIR)/man$(subst .,,$(suffix $(f)))/$(notdir $(f))))
$(foreach f,$(TOOL_COMPLETIONS), \
	$(call $(1),data,$(f),$(DATADIR)/bash-completion/completions/$(notdir $(f:.bash=))))
endef

define dkms-files
$(foreach f,$(DKMS_SOURCES),$(call $(1),data,$(f),$(DKMS_DIR)/$(f)))
$(foreach f,$(DKMS_SCRIPTS),$(call $(1),program,$(f),$(DKMS_DIR)/$(f)))
endef

define initramfs-files
$(call $(1),script,packaging/open-verity-root,$(DATADIR)/blake3-kmod/open-verity-root)
$(call $(1),template,packaging/fail-closed.sh,$(DATADIR)/blake3-kmod/fail-closed.sh)
$(call $(1),template,packaging/initramfs-tools/defaults,$(DATADIR)/blake3-kmod/initramfs-defaults)
$(call $(1),script,packaging/initramfs-tools/hook,$(INITRAMFS_DIR)/hooks/blake3)
$(foreach stage,local-top local-block local-premount, \
	$(call $(1),script,packaging/initramfs-tools/boot,$(INITRAMFS_DIR)/scripts/$(stage)/blake3))
$(foreach stage,local-bottom init-bottom, \
	$(call $(1),script,packaging/initramfs-tools/check,$(INITRAMFS_DIR)/scripts/$(stage)/blake3))
$(call $(1),script,packaging/initramfs-tools/check-init,$(INIT_CHECK))
$(foreach f,$(wildcard packaging/dracut/*.sh),$(call $(1),script,$(f),$(DRACUT_DIR)/$(notdir $(f))))
$(foreach f,$(wildcard packaging/dracut/*.service), \
	$(call $(1),data,$(f),$(DRACUT_DIR)/$(notdir $(f))))
endef

live		= $(if $(DESTDIR),,$(1))
run-ldconfig	= $(call live,[ "$$(id -u)" != 0 ] || PATH="$$PATH:/sbin" ldconfig)

.PHONY: install install-tools install-dkms install-initramfs can-install-dkms
.PHONY: uninstall uninstall-tools uninstall-dkms
.SILENT: install-tools install-dkms install-initramfs can-install-dkms
.SILENT: uninstall-tools uninstall-dkms

# In this order even with -j, so that the initramfs gets the tools.
install: can-install-dkms ## install the tools and, through DKMS, the module
	@$(MAKE) --no-print-directory install-tools
	@$(MAKE) --no-print-directory install-dkms

install-tools: tools ## install the programs and libkblake3 under PREFIX
	$(call tools-files,put)
	$(run-ldconfig)
	echo 'Installed the tools and libkblake3 under $(DESTDIR)$(PREFIX).'

can-install-dkms:
	$(if $(DESTDIR),,$(call stop-if,$(shell packaging/dkms/register check 2>&1)))

install-dkms: can-install-dkms ## install the module for every kernel, now and after upgrades
	$(call initramfs-files,put)
	rm -rf '$(DESTDIR)$(DKMS_DIR)'
	$(call dkms-files,put)
	$(call live,packaging/dkms/register add $(VERSION))
	echo 'Installed the source of the module in $(DESTDIR)$(DKMS_DIR).'

install-initramfs: ## install the initramfs hooks alone, for a module that is not from DKMS
	$(call initramfs-files,put)

uninstall: uninstall-dkms uninstall-tools ## remove all that install put there

uninstall-tools:
	$(call tools-files,drop)
	rm -rf '$(DESTDIR)$(INCLUDEDIR)/kblake3' '$(DESTDIR)$(LIBDIR)/blake3-kmod' \
		'$(DESTDIR)$(LIBDIR)'/libkblake3.so.*
	rmdir $(foreach d,$(DROP_IN_DIRS),'$(DESTDIR)$(SYSTEMD_DIR)/$(d)') 2>/dev/null || :
	$(run-ldconfig)

# make expands a whole recipe first, so both calls see DKMS as it was before.
if-registered	= $(if $(wildcard /var/lib/dkms/blake3),$(live))

uninstall-dkms:
	$(call if-registered,packaging/dkms/register remove)
	$(call initramfs-files,drop)
	rm -rf '$(DESTDIR)$(DKMS_DIR)' '$(DESTDIR)$(DRACUT_DIR)' '$(DESTDIR)$(DATADIR)/blake3-kmod'
	$(call if-registered,packaging/dkms/register refresh)

DEB_TREE := $(BUILD)/deb/blake3-kmod-$(VERSION)

# In a copy, because dpkg-buildpackage writes all over its tree and beside it.
.PHONY: deb
deb: ## build the Debian packages in build/deb/
	@dpkg-checkbuilddeps 2>/dev/null || $(RIG) require tools slow/deb
	rm -rf '$(BUILD)/deb'
	mkdir -p '$(DEB_TREE)'
	tar -c --exclude=./.* --exclude=./build --exclude='./$(BUILD)' . | tar -x -C '$(DEB_TREE)'
	cd '$(DEB_TREE)' && MAKEFLAGS= dpkg-buildpackage --build=binary --no-sign
	rm -rf '$(DEB_TREE)'
	@ls '$(BUILD)'/deb/*.deb
