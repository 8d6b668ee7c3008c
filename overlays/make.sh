# shellcheck shell=bash
# The shell's `make`. The environment beats a Makefile's `?=`, so the shell's HIPFLAGS would replace the
# arch that a Makefile names. This takes a value of the shell's out of the environment where the Makefile
# has a default of its own, and then becomes the real make.

# What stdenv exports. Make has built-in values for the first row, so `?=` never applies to those.
declare -A shell_value=(
  [CC]=gcc [CXX]=g++ [AR]=ar [AS]=as [LD]=ld
  [NM]=nm [OBJCOPY]=objcopy [OBJDUMP]=objdump [RANLIB]=ranlib [READELF]=readelf
  [SIZE]=size [STRINGS]=strings [STRIP]=strip
)
# What the hook exports. ROCM_PATH and its like are not here: they are meant to beat `?= /opt/rocm`.
shell_value[HIPCXX]=${_ROCMENV_HIPCXX:-${ROCM_OVERLAY:-}/bin/clang++}
shell_value[HIPFLAGS]=${_ROCMENV_HIPFLAGS:-}

find_real_make() {
  local candidate
  while IFS= read -r candidate; do
    # Each rocm-shell that this one is nested in has a copy of this script.
    [[ $candidate == *-rocmenv-make/bin/make ]] || { real_make=$candidate && return; }
  done < <(type -aP make)
  echo "make: there is no make on PATH but rocmenv's" >&2
  exit 127
}

# Sets `makefiles` to those that the arguments name, or to the default ones.
find_makefiles() {
  local folder=. named=() option value name
  while (($#)); do
    case $1 in
      --directory=* | --file=* | --makefile=*) option=${1%%=*} value=${1#*=} ;;
      --directory | --file | --makefile) option=$1 value=${2:-} ;;
      *)
        option=''
        if [[ $1 =~ ^-[BdeiknpqrRsStw]*([Cf])(.*)$ ]]; then
          option=-${BASH_REMATCH[1]} value=${BASH_REMATCH[2]:-${2:-}}
        fi
        ;;
    esac
    case $option in
      -C | --directory) [[ $value == /* ]] && folder=$value || folder+=/$value ;;
      -f | --file | --makefile) named+=("$value") ;;
    esac
    shift
  done
  ((${#named[@]})) || named=(GNUmakefile makefile Makefile)
  makefiles=()
  for name in "${named[@]}"; do
    [[ $name == /* ]] || name=$folder/$name
    [[ ! -f $name ]] || makefiles+=("$name")
  done
}

# Asking make costs a reading of the Makefile, so it is asked only where the text leaves a doubt.
may_have_a_default() {
  local names='HIPCXX|HIPFLAGS|NM|OBJCOPY|OBJDUMP|RANLIB|READELF|SIZE|STRINGS|STRIP'
  local tests="\\b($names)\\s*\\?=|(\\bifn?(def|eq)|[({](or|if))\\b.*\\b($names)\\b|[({]origin "
  ((${#makefiles[@]})) || return 1
  ! grep -qs '^# CMAKE generated file' -- "${makefiles[@]}" || return 1
  grep -qsE "$tests" -- "${makefiles[@]}" && return
  grep -hsE '^\s*(-|s)?include\s' -- "${makefiles[@]}" | grep -qviE '\.d\b|dep'
}

# values_under COMMAND...: prints NAME=VALUE for each candidate, as it stands once the Makefiles are read.
# Make expands GPATH just then, before it remakes or runs anything, and the error ends it there.
values_under() {
  local name report=''
  for name in "${candidates[@]}"; do
    report+="\$(if \$(filter file override,\$(origin $name)),\$(info rocmenv:$name=\$($name)))"
  done
  ("$@" && exec "$real_make" --question --eval="override GPATH = $report\$(error read)" "${arguments[@]}") \
    2>/dev/null </dev/null | sed -n 's/^rocmenv://p'
}

# Takes the shell's value out of each variable. What the user had in HIPFLAGS stays.
withdraw() {
  local name rest
  for name; do
    rest=${!name/"${shell_value[$name]}"/}
    export "_ROCMENV_WITHDRAWN_$name=${!name}" "$name=${rest# }"
    [[ ${!name} ]] || unset "$name"
  done
}

# Whether the Makefile gives $1 the words $2 only when the shell's value is absent.
loses_its_default() {
  local name=$1 own word
  read -ra own <<<"$2"
  # A default such as /opt/rocm/bin/hipcc that is not there can build nothing.
  [[ $name != HIPCXX || ${own[0]:-} != /* || -x ${own[0]} ]] || return 1
  with_ours=${with_ours-$(values_under true)}
  local kept
  kept=$(sed -n "s/^$name=//p" <<<"$with_ours")
  for word in "${own[@]}"; do
    [[ " ${kept:-${!name}} " == *[[:space:]]"$word"[[:space:]]* ]] || return 0
  done
  return 1
}

arguments=("$@")
candidates=()
for name in "${!shell_value[@]}"; do
  # A sub-make is judged by its own Makefile.
  withdrawn=_ROCMENV_WITHDRAWN_$name
  [[ -v $name || ! -v $withdrawn ]] || export "$name=${!withdrawn}"
  unset "$withdrawn"
  ours=${shell_value[$name]}
  [[ -z $ours || (${!name:-} != "$ours" && ${!name:-} != "$ours "*) ]] || candidates+=("$name")
done

find_real_make
find_makefiles "$@"
if ((${#candidates[@]})) && may_have_a_default; then
  # A Makefile may refuse to be read without one of them. It is then asked for the one that matters most.
  defaults=$(values_under withdraw "${candidates[@]}")
  if [[ -z $defaults && " ${candidates[*]} " == *" HIPFLAGS "* ]] && grep -qsE '[({]error ' -- "${makefiles[@]}"; then
    defaults=$(values_under withdraw HIPFLAGS)
  fi
  beaten=()
  while IFS='=' read -r name value; do
    [[ -z $name ]] || ! loses_its_default "$name" "$value" || beaten+=("$name")
  done <<<"$defaults"
  withdraw "${beaten[@]}"
fi
# Under our name, so that $(MAKE) comes here too.
exec -a "$0" "$real_make" "$@"
