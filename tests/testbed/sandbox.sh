# shellcheck shell=bash disable=SC2154
# Runs a command in the test bed's root. Sourced by ./dev, which sets bed, testbed and checkout.

# Fills `sandbox` with the bubblewrap arguments that set-up and entry share. The user inside has
# uid 1000 and no capabilities, so read-only modes hold; it maps to the caller, whose files it owns.
base_sandbox() {
  sandbox=(
    bwrap --unshare-user --uid 1000 --gid 1000 --cap-drop ALL --die-with-parent
    --ro-bind "$bed/root/usr" /usr --ro-bind "$bed/root/etc" /etc --ro-bind "$bed/root/var" /var
    --symlink usr/bin /bin --symlink usr/sbin /sbin --symlink usr/lib /lib --symlink usr/lib64 /lib64
    # Nix's own sandbox cannot mount a new /proc below bubblewrap's --proc.
    --bind /proc /proc --dev /dev --bind /tmp /tmp --tmpfs /var/tmp
    --ro-bind-try /etc/resolv.conf /etc/resolv.conf --ro-bind-try /etc/hosts /etc/hosts
    --ro-bind-try /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
    --bind "$bed/home" /home/dev --ro-bind "$testbed" /opt/testbed
    --clearenv --setenv HOME /home/dev --setenv USER dev --setenv LANG C.UTF-8
    --setenv PATH /opt/testbed/bin:/opt/python/bin:/usr/bin
    --setenv NIX_CONF_DIR /opt/testbed/etc --setenv GIT_CONFIG_SYSTEM /opt/testbed/etc/gitconfig
  )
  local name
  for name in TERM COLUMNS NO_COLOR CI GITHUB_ACTIONS ROCMENV http_proxy https_proxy no_proxy "${!ROCMENV_@}" \
    "${!HIP_@}" "${!HSA_@}" "${!ROCR_@}" "${!CUDA_VISIBLE@}"; do
    [[ ! -v $name ]] || sandbox+=(--setenv "$name" "${!name}")
  done
}

# enter [BWRAP-ARG]... -- CMD...: replaces this process with CMD in the finished test bed.
enter() {
  base_sandbox
  sandbox+=(
    --bind "$bed/store" /nix --ro-bind "$bed/debs" /opt/debs --ro-bind "$bed/python" /opt/python
    --ro-bind "$bed/triton" /opt/triton --ro-bind "$bed/old-nix" /opt/old-nix
    --bind "$checkout" "$checkout" --setenv TESTBED_CHECKOUT "$checkout"
    --setenv PYTHONPYCACHEPREFIX /home/dev/.cache/pycache
  )
  # The extras, where they are set up. The loader's cache adds torch's libraries to the root's.
  sandbox+=(
    --ro-bind-try "$bed/extra-debs" /opt/extra-debs --ro-bind-try "$bed/large-debs" /opt/large-debs
    --ro-bind-try "$bed/torch" /opt/torch --ro-bind-try "$bed/torch/ld.so.cache" /etc/ld.so.cache
  )
  local here
  here=$(pwd -P)
  case $here/ in
    // | /tmp/* | /usr/* | /etc/* | /proc/* | /dev/* | /var/ | /opt/ | /home/ | "$checkout"/*) ;;
    *) sandbox+=(--bind "$here" "$here") ;;
  esac
  if [[ -d ${ROCMENV_TEST_ROCWMMA:-} ]]; then
    sandbox+=(--ro-bind "$ROCMENV_TEST_ROCWMMA" "$ROCMENV_TEST_ROCWMMA")
  fi
  # Ctrl-C goes to the whole process group: bubblewrap must outlive it to report the command's status.
  local options=()
  while [[ $1 != -- ]]; do
    options+=("$1")
    shift
  done
  shift
  trap '' INT
  exec "${sandbox[@]}" --chdir "$here" "${options[@]}" -- env --default-signal=INT -- "$@"
}
