# shellcheck shell=bash disable=SC2154
# The steps that only real projects need: more of ROCm, plain packages, and a Python with torch.
# Each fills the folder of its name, which is /opt/NAME inside.

extra_inputs_of() {
  declare -f "make_$1" apt_in download
  cat "$bed/stamps/debs"
  case $1 in
    extra-debs) words extra-packages.list ;;
    large-debs) words large-packages.list ;;
    torch) declare -f make_torch_venv && cat "$bed/stamps/python" "$bed/stamps/triton" ;;
  esac
}

# apt_in STEP SUITE...: fills `apt` with an apt-get that downloads into the step's folder.
apt_in() {
  base_sandbox
  local name=$1 mirror suite
  shift
  mirror=$(awk '$1 == "deb" { print $(NF - 2); exit }' "$bed/root/etc/apt/sources.list")
  mkdir -p "$bed/$name/apt/lists/partial"
  for suite; do echo "deb $mirror $suite main"; done >"$bed/$name/apt/sources.list"
  printf 'Package: *\nPin: release a=experimental\nPin-Priority: 500\n' >"$bed/$name/apt/preferences"
  sandbox+=(--bind "$bed/$name" "/opt/$name" --chdir "/opt/$name")
  apt=(
    "${sandbox[@]}" apt-get -q -o "Dir::State::Lists=/opt/$name/apt/lists" -o "Dir::Cache=/opt/$name/apt"
    -o "Dir::Etc::SourceList=/opt/$name/apt/sources.list" -o "Dir::Etc::Preferences=/opt/$name/apt/preferences"
  )
  "${apt[@]}" update --error-on=any
}

# download STEP LIST
download() {
  apt_in "$1" sid experimental
  words "$2" | xargs "${apt[@]}" download
  rm -rf "$bed/$1/apt"
}

make_extra-debs() { download extra-debs extra-packages.list; }

make_large-debs() { download large-debs large-packages.list; }

# Debian's CPU build of torch, which is a twentieth of PyPI's CUDA build. It is unpacked, not installed.
make_torch() {
  # Dependencies that neither `import torch`, `torch.compile` nor its headers need. Open MPI's would bring a second ROCm.
  local unused='systemd|libamd|libhsa|llvm|rocm|libtorch-test|hypothesis|^lib(absl|protobuf|utf8).*-dev$'
  apt_in torch sid
  "${apt[@]}" install --simulate --no-install-recommends python3-torch libtorch-dev python3-pybind11 libfmt-dev |
    awk '$1 == "Inst" && $3 !~ /^\[/ { print $2 }' | grep -Ev "$unused" | xargs "${apt[@]}" download
  "${sandbox[@]}" bash -euo pipefail -c "$(declare -f make_torch_venv); make_torch_venv"
  # It also fills Python's cache of compiled modules.
  (cd / && enter -- /opt/torch/bin/python3 -c 'import torch.utils.cpp_extension, torch.utils.hipify.hipify_python')
}

# Runs inside, in /opt/torch.
make_torch_venv() {
  local deb python libraries=/opt/torch/usr/lib/x86_64-linux-gnu
  for deb in *.deb; do dpkg-deb -x "$deb" .; done
  rm -rf ./*.deb apt etc usr/share
  /usr/sbin/ldconfig -X -C ld.so.cache /opt/torch/usr/lib "$libraries" "$libraries"/{blas,lapack}
  # A wheel has these among torch's own headers. pybind11's stay in their package, as under nixpkgs.
  ln -sfn /opt/torch/usr/include/fmt usr/lib/python3/dist-packages/torch/include/
  rm -rf usr/lib/python3/dist-packages/{torch,pybind11}/include/pybind11
  mkdir -p usr/lib/python3/dist-packages/pybind11/include
  mv usr/include/pybind11 usr/lib/python3/dist-packages/pybind11/include

  # The root's Python has no headers. A copy of it looks for them in its own prefix.
  python=$(basename "$(realpath /usr/bin/python3)")
  cp "/usr/bin/$python" usr/bin
  rm -rf "usr/lib/$python"
  ln -s "/usr/lib/$python" usr/lib
  "usr/bin/$python" -m venv --without-pip /opt/torch
  printf '%s\n' /opt/{python,triton}/lib/"$python"/site-packages /opt/torch/usr/lib/python3/dist-packages \
    >"lib/$python/site-packages/testbed.pth"
}

# set_up_extras STEP...: after set_up. It has a lock of its own, so it holds up no command that needs none.
set_up_extras() {
  local wanted name running=() stamp=$bed/stamps/ready-$#-extras
  wanted=$(cat "$testbed"/{extras.sh,*.list} "$bed"/stamps/{debs,python,triton} | cksum)
  [[ ! -f $stamp || $(<"$stamp") != "$wanted" ]] || return 0
  (
    flock --nonblock 9 || { say "waiting for another set-up" && flock 9; }
    trap 'trap "" TERM; stop_tree "$BASHPID"; exit 130' INT TERM
    rm -f "$stamp"
    for name; do
      step "$name" "extras for real projects ($name)" &
      running+=($!)
    done
    for name in "${running[@]}"; do wait "$name"; done
    echo "$wanted" >"$stamp"
  ) 9>"$bed/extras-lock"
}
