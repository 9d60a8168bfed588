#!/bin/sh
# Install streamrec from SOURCE into PREFIX, with its kernels compiled into PREFIX/cache.
# The result can be read-only. Run it with STREAMREC_CACHE=PREFIX/cache.
# EXTRAS, such as camera,actions, names the extras to install too.
set -eu
source=${1:?usage: install.sh SOURCE PREFIX}
prefix=${2:?usage: install.sh SOURCE PREFIX}
export STREAMREC_CACHE="$prefix/cache"
umask 022

python3 -m venv "$prefix"
"$prefix/bin/pip" install --quiet --no-cache-dir "$(realpath "$source")${EXTRAS:+[$EXTRAS]}"

"$prefix/bin/python" -P -m streamrec.kernels
"$prefix/bin/python" -P -m streamrec_models "$prefix/demo.npz"
chmod -R a+rX "$prefix"
