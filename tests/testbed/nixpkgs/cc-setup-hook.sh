# shellcheck shell=bash
# The setup hooks of pkgs/build-support/cc-wrapper and bintools-wrapper.

addCompilerFlags() {
  local libraries=("$1"/lib/lib*)
  [[ ! -d $1/include ]] || export NIX_CFLAGS_COMPILE+=" -isystem $1/include"
  [[ ! -e ${libraries[0]} ]] || export NIX_LDFLAGS+=" -L$1/lib"
}
envHooks+=(addCompilerFlags)
export CC=gcc CXX=g++ AR=ar AS=as LD=ld NM=nm OBJCOPY=objcopy OBJDUMP=objdump RANLIB=ranlib READELF=readelf \
  SIZE=size STRINGS=strings STRIP=strip
export NIX_HARDENING_ENABLE="bindnow format fortify fortify3 pic relro stackclashprotection stackprotector \
strictoverflow zerocallusedregs"
