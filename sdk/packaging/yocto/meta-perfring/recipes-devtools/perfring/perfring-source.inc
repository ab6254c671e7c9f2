# SPDX-License-Identifier: MIT
# The source is the tree that holds this layer, as it lies on disk.

PERFRING_TREE := "${@os.path.realpath(os.path.join(d.getVar('THISDIR'), *['..'] * 6))}"

def perfring_version(d):
    path = d.expand('${PERFRING_TREE}/VERSION')
    bb.parse.mark_dependency(d, path)
    if not os.path.exists(d.expand('${PERFRING_TREE}/sdk/include/perfring')):
        return '0'
    with open(path) as file:
        return file.read().strip()

PV := "${@perfring_version(d)}"

python () {
    if d.getVar('PV') == '0':
        raise bb.parse.SkipRecipe('meta-perfring is outside its source tree: '
                                  'add it from sdk/packaging/yocto of a whole perfring tree')
}

# Named one by one, so that .git and build folders are neither copied nor hashed.
PERFRING_SOURCES = "GNUmakefile Kconfig LICENSE VERSION arch ci configs examples sdk tests"
FILESPATH =. "${PERFRING_TREE}:"
SRC_URI = "${@' '.join('file://%s;subdir=${BP}' % name for name in d.getVar('PERFRING_SOURCES').split())}"

# Otherwise the packages would carry the time of the checkout.
SOURCE_DATE_EPOCH = "${SOURCE_DATE_EPOCH_FALLBACK}"
