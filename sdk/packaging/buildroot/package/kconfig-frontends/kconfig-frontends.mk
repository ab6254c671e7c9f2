################################################################################
#
# kconfig-frontends
#
################################################################################

# 4.11.0.1, on the 4.11.x branch
KCONFIG_FRONTENDS_VERSION = f22fce3a308be1c7790ebefc6bbedb33c5f7c86a
KCONFIG_FRONTENDS_SITE = https://gitlab.com/ymorin/kconfig-frontends.git
KCONFIG_FRONTENDS_SITE_METHOD = git
KCONFIG_FRONTENDS_LICENSE = GPL-2.0
KCONFIG_FRONTENDS_LICENSE_FILES = COPYING
KCONFIG_FRONTENDS_AUTORECONF = YES

HOST_KCONFIG_FRONTENDS_DEPENDENCIES = \
	$(BR2_BISON_HOST_DEPENDENCY) \
	$(BR2_FLEX_HOST_DEPENDENCY) \
	host-gperf \
	host-ncurses \
	host-pkgconf

HOST_KCONFIG_FRONTENDS_CONF_OPTS = \
	--enable-frontends=conf,mconf \
	--disable-utils \
	--disable-L10n \
	--disable-werror

# aclocal wants this directory, and git keeps no empty one.
define HOST_KCONFIG_FRONTENDS_CREATE_M4_DIR
	mkdir -p $(@D)/scripts/.autostuff/m4
endef
HOST_KCONFIG_FRONTENDS_POST_PATCH_HOOKS += HOST_KCONFIG_FRONTENDS_CREATE_M4_DIR

$(eval $(host-autotools-package))
