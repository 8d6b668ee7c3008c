# shellcheck shell=bash disable=SC2154
# Builds the test bed in steps. A step fills the folder of its name and is stamped last, with a
# checksum of its inputs, so an interrupted or outdated step starts again and the others are kept.

say() { echo "dev: $*" >&2; }
die() {
  say "$*"
  exit 2
}

discard() {
  [[ -e $1 ]] || return 0
  chmod -R u+w "$1"
  rm -rf "$1"
}

clean() {
  local part
  for part in stamps root old-nix {,extra-,large-}debs python triton torch store quick home logs; do
    discard "$bed/$part"
  done
}

words() { sed 's/#.*//' "$testbed/$1" | xargs; }

inputs_of() {
  case $1 in
    root) declare -f make_root bootstrap && words root-packages.txt ;;
    old-nix) declare -f make_old-nix ;;
    debs) declare -f make_debs && cat "$bed/stamps/root" && words rocm-packages.txt ;;
    python) declare -f make_python && cat "$bed/stamps/root" "$testbed"/requirements{,-lint}.txt ;;
    triton) declare -f make_triton && cat "$bed/stamps/root" ;;
    store) cat "$bed/stamps/debs" "$bed/stamps/python" "$testbed"/nixpkgs/* ;;
    *) extra_inputs_of "$1" ;;
  esac | cksum
}

need_host_tools() {
  local wanted=(mmdebstrap bubblewrap uidmap)
  if ! command -v mmdebstrap >/dev/null || ! command -v bwrap >/dev/null; then
    [[ $EUID -eq 0 ]] || die "mmdebstrap and bubblewrap are needed. Run: sudo apt-get install ${wanted[*]}"
    say "installing ${wanted[*]}"
    apt-get update -qq >&2 || say "apt-get update failed; trying the lists already here"
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${wanted[@]}" >/dev/null
  fi
  bwrap --unshare-user --ro-bind / / true || die "bubblewrap cannot make a user namespace on this machine"
}

# Mirrors may serve sid and experimental past their Valid-Until date. Signatures are still checked.
apt_settings() {
  echo 'Acquire::Check-Valid-Until "false"; Acquire::Languages "none"; Acquire::Retries "3";'
  apt-config dump Acquire::http::Proxy Acquire::https::Proxy
}

# bootstrap SUITE FOLDER [MMDEBSTRAP-ARG]...
bootstrap() {
  local suite=$1 folder=$2 mirror
  shift 2
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  # When mmdebstrap fails it hangs up its whole process group, so it gets one of its own.
  # Without --ignore-zeros, tar leaves at the end mark and breaks the pipe under the padding after it.
  setsid --wait mmdebstrap --format=tar --aptopt="$(apt_settings)" --dpkgopt=force-unsafe-io \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' \
    --dpkgopt='path-exclude=/usr/share/locale/*' "$@" "$suite" - ${mirror:+"$mirror"} |
    tar -x --ignore-zeros --no-same-owner --anchored --exclude='./dev/*' -C "$folder"
}

make_root() {
  bootstrap sid "$bed/root" --variant=apt --include="$(words root-packages.txt)"
  echo 'dev:x:1000:1000::/home/dev:/bin/bash' >>"$bed/root/etc/passwd"
  echo 'dev:x:1000:' >>"$bed/root/etc/group"
  rm -f "$bed/root/etc/resolv.conf"
  touch "$bed/root/etc/resolv.conf" "$bed/root/etc/hosts"
}

# Debian 13's Nix 2.26 with its own libraries, less the C library, which the root's newer one replaces.
make_old-nix() {
  bootstrap trixie "$bed/old-nix" --variant=extract --include=nix-bin
  rm -f "$bed"/old-nix/usr/lib/*/{ld-linux*,libc.so*,libm.so*,libdl.so*,libpthread.so*,librt.so*,libresolv.so*}
  base_sandbox
  "${sandbox[@]}" --bind "$bed/old-nix" /opt/old-nix \
    patchelf --force-rpath --set-rpath /opt/old-nix/usr/lib/x86_64-linux-gnu /opt/old-nix/usr/bin/nix
}

make_debs() {
  base_sandbox
  local mirror packages
  mirror=$(awk '$1 == "deb" { print $(NF - 2); exit }' "$bed/root/etc/apt/sources.list")
  read -ra packages <<<"$(words rocm-packages.txt)"
  mkdir -p "$bed/debs/apt/lists/partial"
  printf 'deb %s %s main\n' "$mirror" sid "$mirror" experimental >"$bed/debs/apt/sources.list"
  # Equal priority: the newer of the two suites wins.
  printf 'Package: *\nPin: release a=experimental\nPin-Priority: 500\n' >"$bed/debs/apt/preferences"
  local apt=(
    "${sandbox[@]}" --bind "$bed/debs" /opt/debs --chdir /opt/debs apt-get -q
    -o Dir::State::Lists=/opt/debs/apt/lists -o Dir::Cache=/opt/debs/apt
    -o Dir::Etc::SourceList=/opt/debs/apt/sources.list -o Dir::Etc::Preferences=/opt/debs/apt/preferences
  )
  "${apt[@]}" update --error-on=any
  "${apt[@]}" download "${packages[@]}"
  rm -rf "$bed/debs/apt"
}

# make_venv NAME PIP-ARG...
make_venv() {
  base_sandbox
  local name=$1 index
  shift
  index=${PIP_INDEX_URL:-$(python3 -m pip config get global.index-url 2>/dev/null || true)}
  sandbox+=(--bind "$bed/$name" "/opt/$name" --setenv PIP_CERT /etc/ssl/certs/ca-certificates.crt)
  [[ -z $index ]] || sandbox+=(--setenv PIP_INDEX_URL "$index")
  "${sandbox[@]}" /usr/bin/python3 -m venv "/opt/$name"
  "${sandbox[@]}" "/opt/$name/bin/pip" install --no-cache-dir --progress-bar off "$@"
}

make_python() { make_venv python -r /opt/testbed/requirements.txt -r /opt/testbed/requirements-lint.txt; }

make_triton() { make_venv triton 'triton>=3.9,<4'; }

make_store() {
  # Without var/nix, Nix falls back to a chroot store in HOME.
  mkdir -p "$bed/store/store" "$bed/store/var/nix"
  (enter --unshare-net -- /usr/bin/nix build --file /opt/testbed/nixpkgs/everything.nix \
    --out-link /nix/var/everything)
}

# step NAME WHAT: runs make_NAME unless its stamp is current.
step() {
  local name=$1 what=$2 wanted log=$bed/logs/$1.log started=$SECONDS
  wanted=$(inputs_of "$name")
  [[ ! -f $bed/stamps/$name || $(<"$bed/stamps/$name") != "$wanted"* ]] || return 0
  say "$what ..."
  rm -f "$bed/stamps/$name"
  # Nix rebuilds only what a changed stand-in affects, but cannot see the packages it reads change.
  if [[ $name != store ]]; then
    discard "$bed/$name"
    [[ $name != debs && $name != python ]] || { discard "$bed/store" && discard "$bed/home/.cache"; }
  fi
  mkdir -p "$bed/$name"
  "make_$name" >"$log" 2>&1 </dev/null &
  wait $! || {
    tail -n 20 "$log" >&2
    die "$what failed; the log is $log. Run the same command again to resume."
  }
  echo "$wanted $(date +%s)" >"$bed/stamps/$name"
  say "$what: done in $((SECONDS - started)) s"
}

run_steps() {
  need_host_tools
  step root "1/6 Debian root with Nix, clang and CMake"
  {
    step python "2/6 Python packages"
    step triton "3/6 Triton"
    step old-nix "4/6 Nix 2.26"
  } &
  local side=$!
  step debs "5/6 ROCm packages (1.3 GB)"
  wait "$side"
  step store "6/6 stand-in package set"
}

set_up() {
  local wanted
  wanted=$(cat "$testbed"/setup.sh "$testbed"/*.txt "$testbed"/nixpkgs/* | cksum)
  [[ ! -f $bed/stamps/ready || $(<"$bed/stamps/ready") != "$wanted" ]] || return 0
  mkdir -p "$bed"/{stamps,logs,home}
  (
    flock --nonblock 9 || { say "waiting for another set-up" && flock 9; }
    say "setting up the test bed in $bed (the first time: a few minutes and 7 GB)"
    rm -f "$bed/stamps/ready"
    # Background steps ignore Ctrl-C, so it is passed on to them as TERM.
    trap 'trap "" TERM; stop_tree "$BASHPID"; exit 130' INT TERM
    run_steps
    echo "$wanted" >"$bed/stamps/ready"
  ) 9>"$bed/lock"
}

stop_tree() {
  local child children=()
  read -ra children <"/proc/$1/task/$1/children" 2>/dev/null || true
  kill "$1" 2>/dev/null || true
  for child in "${children[@]}"; do stop_tree "$child"; done
}
