# SPDX-License-Identifier: GPL-2.0-only OR MIT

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
