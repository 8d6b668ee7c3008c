# Fails the configure step when a ROCm component that the build needs is missing or does not build.
# From rocmenv; `rocmenv cmake-guard` copies it. It needs CMake 3.20, and neither Nix nor Python.
#
#   rocmenv_require([component...] [ARCHS glob...] [ARCH_VARIABLE name] [INCLUDE_DIRS dir...])
#
#   ARCHS          the archs that need the components; all by default. "!glob" leaves some out
#   ARCH_VARIABLE  the variable that lists the archs being built, in place of
#                  CMAKE_HIP_ARCHITECTURES, GPU_TARGETS and AMDGPU_TARGETS
#   INCLUDE_DIRS   where else the project's targets find the components' headers

include_guard(GLOBAL)
if(CMAKE_VERSION VERSION_LESS 3.20)
  message(FATAL_ERROR "rocmenv_require needs CMake 3.20 or later")
endif()
cmake_policy(PUSH)
cmake_policy(VERSION 3.20...3.31)

# name | header | library | Debian's package | AMD's package up to ROCm 7.2 | a function of the library, or a type
set_property(GLOBAL PROPERTY _rocmenv_components
  "rocwmma|rocwmma/rocwmma.hpp||librocwmma-dev|rocwmma|"
  "hipblas|hipblas/hipblas.h|hipblas|libhipblas-dev|hipblas|hipblasCreate"
  "hipblas-common|hipblas-common/hipblas-common.h||libhipblas-common-dev|hipblas-common|hipblasStatus_t"
  "hipblaslt|hipblaslt/hipblaslt.h|hipblaslt|libhipblaslt-dev|hipblaslt|hipblasLtCreate"
  "rocblas|rocblas/rocblas.h|rocblas|librocblas-dev|rocblas|rocblas_create_handle"
  "rocprim|rocprim/rocprim.hpp||librocprim-dev|rocprim|"
  "hipcub|hipcub/hipcub.hpp||libhipcub-dev|hipcub|"
  "rocthrust|thrust/device_vector.h||librocthrust-dev|rocthrust|thrust::device_vector<float>"
  "rocsolver|rocsolver/rocsolver.h|rocsolver|librocsolver-dev|rocsolver|rocsolver_sgetrf"
  "hipsolver|hipsolver/hipsolver.h|hipsolver|libhipsolver-dev|hipsolver|hipsolverCreate"
  "rocsparse|rocsparse/rocsparse.h|rocsparse|librocsparse-dev|rocsparse|rocsparse_create_handle"
  "hipsparse|hipsparse/hipsparse.h|hipsparse|libhipsparse-dev|hipsparse|hipsparseCreate"
  "hipsparselt|hipsparselt/hipsparselt.h|hipsparselt|libhipsparselt-dev|hipsparselt|hipsparseLtInit"
  "rocfft|rocfft/rocfft.h|rocfft|librocfft-dev|rocfft|rocfft_setup"
  "hipfft|hipfft/hipfft.h|hipfft|libhipfft-dev|hipfft|hipfftCreate"
  "rocrand|rocrand/rocrand.h|rocrand|librocrand-dev|rocrand|rocrand_create_generator"
  "hiprand|hiprand/hiprand.h|hiprand|libhiprand-dev|hiprand|hiprandCreateGenerator"
  "rccl|rccl/rccl.h|rccl|librccl-dev|rccl|ncclGetVersion"
  "rocalution|rocalution/rocalution.hpp|rocalution|librocalution-dev|rocalution|rocalution::stop_rocalution"
  "miopen|miopen/miopen.h|MIOpen|libmiopen-dev|miopen-hip|miopenCreate"
  "composable_kernel|ck/ck.hpp|||composablekernel|ck::index_t"
  "roctracer|roctracer/roctx.h|roctx64|libroctx-dev|roctracer|roctxMarkA"
  "rocm-smi|rocm_smi/rocm_smi.h|rocm_smi64|librocm-smi-dev||rsmi_init"
  "half|half/half.hpp||libhalf-dev||half_float::half")

# AMD's packages since ROCm 7.14, as apt spells them: each, then the components in it
set_property(GLOBAL PROPERTY _rocmenv_amdrocm
  "amdrocm-ccl-dev rocwmma rocprim hipcub rocthrust"
  "amdrocm-blas-dev rocblas hipblas hipblaslt hipsparselt"
  "amdrocm-hipblas-common-dev hipblas-common"
  "amdrocm-solver-dev rocsolver hipsolver"
  "amdrocm-sparse-dev rocsparse hipsparse"
  "amdrocm-fft-dev rocfft hipfft"
  "amdrocm-rand-dev rocrand hiprand"
  "amdrocm-dnn-dev miopen"
  "amdrocm-rccl-dev rccl"
  "amdrocm-rocalution-dev rocalution"
  "amdrocm-ck composable_kernel"
  "amdrocm-profiler-base roctracer"
  "amdrocm-base rocm-smi half")

# Sets header, library, debian, amd and symbol.
function(_rocmenv_look_up name)
  get_property(rows GLOBAL PROPERTY _rocmenv_components)
  foreach(row IN LISTS rows)
    string(REPLACE "|" ";" fields "${row}")
    list(POP_FRONT fields known)
    if(known STREQUAL name)
      foreach(field header library debian amd symbol)
        list(POP_FRONT fields value)
        set(${field} "${value}" PARENT_SCOPE)
      endforeach()
      return()
    endif()
  endforeach()
  list(TRANSFORM rows REPLACE "\\|.*" "")
  list(JOIN rows ", " names)
  _rocmenv_fail(usage "\"${name}\" is not a component" "name one of ${names}")
endfunction()

# `rocmenv explain` reads these messages. Their leading spaces keep CMake from folding them.
function(_rocmenv_fail code what fix)
  # Nothing was built yet, so the folder must not be tied to a shell that is about to be fixed.
  get_property(first_run GLOBAL PROPERTY _rocmenv_first_run)
  if(first_run)
    unset(ROCMENV_CONFIGURED_OVERLAY CACHE)
  endif()
  set(evidence "")
  if(ARGC GREATER 3)
    string(REPLACE "\n" "\n   " evidence "\n${ARGV3}")
  endif()
  message(FATAL_ERROR " rocmenv_require[${code}]: ${what}${evidence}\n fix: ${fix}")
endfunction()

function(_rocmenv_check_overlay)
  set(current "$ENV{ROCM_OVERLAY}")
  set(used "$CACHE{ROCMENV_CONFIGURED_OVERLAY}")
  # A folder that was configured before it had this guard shows its overlay in these.
  foreach(path IN ITEMS "${CMAKE_HIP_COMPILER}" "${CMAKE_HIP_COMPILER_ROCM_ROOT}" "${CMAKE_CXX_COMPILER}"
                        "$CACHE{hip_DIR}" "$CACHE{hip-lang_DIR}" "$CACHE{ROCM_PATH}")
    if(path MATCHES "^(.*/rocmenv/overlays/[^/]+)")
      list(APPEND used "${CMAKE_MATCH_1}")
    endif()
  endforeach()
  file(REAL_PATH "${current}/" real_current)
  foreach(overlay IN LISTS used)
    file(REAL_PATH "${overlay}/" real)
    if((current AND NOT real STREQUAL real_current) OR (NOT current AND NOT IS_DIRECTORY "${overlay}"))
      _rocmenv_fail(cmake-cache-stale "this build folder belongs to an older overlay, ${overlay}"
        "run `cmake --fresh -S \"${CMAKE_SOURCE_DIR}\" -B \"${CMAKE_BINARY_DIR}\"` with its options, or delete it")
    endif()
  endforeach()
  if(current AND NOT DEFINED CACHE{ROCMENV_CONFIGURED_OVERLAY})
    set(ROCMENV_CONFIGURED_OVERLAY "${current}" CACHE INTERNAL "The overlay that this folder builds with")
    set_property(GLOBAL PROPERTY _rocmenv_first_run TRUE)
  endif()
endfunction()

# With no GPU, enable_language(HIP) caches clang's default arch. Only its help text shows that nobody chose it.
function(_rocmenv_is_default_arch result)
  get_property(help CACHE CMAKE_HIP_ARCHITECTURES PROPERTY HELPSTRING)
  set(${result} FALSE PARENT_SCOPE)
  if(help STREQUAL "HIP architectures" AND CMAKE_HIP_ARCHITECTURES MATCHES "^gfx(906|803)$"
     AND "$CACHE{CMAKE_HIP_ARCHITECTURES}" STREQUAL CMAKE_HIP_ARCHITECTURES)
    set(${result} TRUE PARENT_SCOPE)
  endif()
endfunction()

function(_rocmenv_refuse_default_arch)
  _rocmenv_is_default_arch(defaulted)
  if(defaulted)
    _rocmenv_fail(arch-unset
      "CMAKE_HIP_ARCHITECTURES was not set, so HIP sources would be built for ${CMAKE_HIP_ARCHITECTURES}"
      "name the archs, as in -DCMAKE_HIP_ARCHITECTURES=\"gfx1100;gfx1200\"")
  endif()
endfunction()

# Sets `built` from `listed`, the values of the arch variables.
function(_rocmenv_read_archs listed variable)
  string(TOLOWER "${listed}" listed)
  string(REGEX MATCHALL "[^;, \t\r\n]+" archs "${listed}")
  list(REMOVE_ITEM archs off false)
  if("native" IN_LIST archs)
    list(REMOVE_ITEM archs native)
    # In a rocm-shell, that variable would give the config's archs in place of this machine's.
    execute_process(COMMAND "${CMAKE_COMMAND}" -E env --unset=ROCM_TARGET_LST rocm_agent_enumerator -t GPU
      OUTPUT_VARIABLE gpus ERROR_QUIET TIMEOUT 60)
    string(REGEX MATCHALL "gfx[1-9][0-9a-f]+" gpus "${gpus}")
    list(APPEND archs ${gpus})
  endif()
  if(archs STREQUAL "")
    _rocmenv_fail(arch-unset "no GPU arch is set" "name the archs, as in -D${variable}=\"gfx1100;gfx1200\"")
  endif()
  list(REMOVE_DUPLICATES archs)
  set(built "${archs}" PARENT_SCOPE)
endfunction()

# Sets `needing` to the archs in `built` that `globs` select.
function(_rocmenv_select built globs)
  string(TOLOWER "${globs}" globs)
  string(REGEX MATCHALL "[^;, \t\r\n]+" globs "${globs}")
  set(wanted "")
  set(needing "${built}")
  # No glob selects "all" or a misspelt arch, so the components would pass as not needed.
  list(FILTER built EXCLUDE REGEX "^(gfx[0-9]|amdgcnspirv$)")
  if(NOT globs STREQUAL "" AND NOT built STREQUAL "")
    list(GET built 0 word)
    _rocmenv_fail(arch-unknown "\"${word}\" is among the archs being built, and is no arch"
      "correct it; if the project turns it into archs, call rocmenv_require after that")
  endif()
  foreach(glob IN LISTS globs)
    # A misspelt arch would match nothing, and so turn the check off.
    if(NOT glob MATCHES "^!?(\\*|amdgcnspirv|gfx1250-strict(:.+)?|gfx([6-9]|1[0-9])([0-9][0-9a-f]|(-[0-9])?-generic)(:.+)?|gfx.*[*?[].*)$")
      _rocmenv_fail(arch-unknown "\"${glob}\" in ARCHS is no arch" "write an arch or a glob, as in gfx1200 or gfx12*")
    endif()
    string(REGEX REPLACE "^!" "" regex "${glob}")
    string(REGEX REPLACE "([+.()|$])" "\\\\\\1" regex "${regex}")
    string(REPLACE "*" ".*" regex "${regex}")
    string(REPLACE "?" "." regex "${regex}")
    string(REPLACE "[!" "[^" regex "${regex}")
    if(glob MATCHES "^!")
      list(FILTER needing EXCLUDE REGEX "^${regex}(:.*)?$")
    else()
      list(APPEND wanted "${regex}")
    endif()
  endforeach()
  if(NOT wanted STREQUAL "")
    list(JOIN wanted "|" regex)
    list(FILTER needing INCLUDE REGEX "^(${regex})(:.*)?$")
  endif()
  set(needing "${needing}" PARENT_SCOPE)
endfunction()

# Sets `compiler` to the command that the project compiles HIP with, and `roots` to the named ROCm roots.
function(_rocmenv_find_compiler)
  set(roots "${CMAKE_HIP_COMPILER_ROCM_ROOT}" "${ROCM_PATH}" "$ENV{ROCM_PATH}" "$ENV{HIP_PATH}")
  list(REMOVE_ITEM roots "")
  set(flags "$ENV{HIPFLAGS}")
  if(DEFINED CMAKE_HIP_FLAGS)
    set(flags "${CMAKE_HIP_FLAGS}")
  endif()
  set(options "")
  if(CMAKE_HIP_COMPILER)
    set(program "${CMAKE_HIP_COMPILER}")
  elseif(CMAKE_CXX_COMPILER MATCHES "(hipcc|amdclang)[^/]*$|/llvm/bin/clang[^/]*$")
    set(program "${CMAKE_CXX_COMPILER}")
    set(flags "${CMAKE_CXX_FLAGS}")
  elseif(NOT "$ENV{HIPCXX}" STREQUAL "")
    set(program "$ENV{HIPCXX}")
  else()
    find_program(_rocmenv_program NAMES amdclang++ clang++ hipcc NAMES_PER_DIR
      PATHS ${roots} PATH_SUFFIXES llvm/bin lib/llvm/bin bin NO_DEFAULT_PATH)
    find_program(_rocmenv_program NAMES hipcc PATHS /opt/rocm/bin)
    set(program "${_rocmenv_program}")
    unset(_rocmenv_program CACHE)
    if(NOT program)
      _rocmenv_fail(hip-runtime-not-found "no HIP compiler was found"
        "configure in the rocm-shell, or set ROCM_PATH to a ROCm install")
    endif()
    foreach(candidate IN LISTS roots)
      if(NOT options AND EXISTS "${candidate}/include/hip/hip_runtime.h")
        set(options "--rocm-path=${candidate}")
      endif()
    endforeach()
  endif()
  separate_arguments(flags NATIVE_COMMAND "${flags}")
  set(compiler "${program}" ${options} ${flags} PARENT_SCOPE)
  set(roots "${roots}" PARENT_SCOPE)
endfunction()

# Compiles and links `code` for `archs`. Sets `errors`, to nothing if that worked, and `output`.
function(_rocmenv_build name code archs)
  set(stem "${CMAKE_BINARY_DIR}/CMakeFiles/rocmenv/${name}")
  # rocPRIM calls memset, and leaves it to its user to declare it.
  file(WRITE "${stem}.hip" "#include <cstring>\n#include <hip/hip_runtime.h>\n${code}\n")
  list(TRANSFORM archs PREPEND --offload-arch=)
  # Warnings are off for the sake of -Werror. rocWMMA needs C++17, and crashes some compilers below -O2.
  execute_process(
    COMMAND ${compiler} -w -std=c++17 -O2 -fno-color-diagnostics -fno-crash-diagnostics ${archs}
            -x hip "${stem}.hip" -o "${stem}.out" ${ARGN}
    RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output TIMEOUT 1800)
  file(REMOVE "${stem}.out")
  file(WRITE "${stem}.log" "${output}")
  set(errors "")
  if(NOT status STREQUAL "0")
    string(REGEX MATCH "[^\n]*(error:|cannot find|undefined reference)[^\n]*" errors "${output}")
    if(errors STREQUAL "")
      list(GET compiler 0 program)
      set(errors "${program}: ${status}")
    endif()
    string(APPEND errors "\nlog: ${stem}.log")
  endif()
  set(errors "${errors}" PARENT_SCOPE)
  set(output "${output}" PARENT_SCOPE)
endfunction()

# Sets `code` to a program that uses the component: an #include alone instantiates and links nothing.
function(_rocmenv_probe name)
  set(kernel "")
  set(host "")
  if(name STREQUAL "rocwmma")
    set(kernel "using namespace rocwmma;
  fragment<matrix_a, 16, 16, 16, float16_t, row_major> a;
  fragment<matrix_b, 16, 16, 16, float16_t, col_major> b;
  fragment<accumulator, 16, 16, 16, float> c;
  load_matrix_sync(a, reinterpret_cast<const float16_t*>(v), 16);
  load_matrix_sync(b, reinterpret_cast<const float16_t*>(v), 16);
  fill_fragment(c, 0.0f);
  mma_sync(c, a, b, c);
  store_matrix_sync(v, c, 16, mem_row_major);")
  elseif(name STREQUAL "rocprim")
    set(kernel "rocprim::block_reduce<float, 64>().reduce(v[threadIdx.x], v[0]);")
  elseif(name STREQUAL "hipcub")
    set(kernel "v[0] = hipcub::BlockReduce<float, 64>().Sum(v[threadIdx.x]);")
  elseif(library)
    set(host "auto* volatile linked = &${symbol};")
  else()
    set(host "${symbol} used{};")
  endif()
  set(code "#include <${header}>\n__global__ void probe(float* v) {\n  ${kernel}\n}\nint main() { ${host} }"
      PARENT_SCOPE)
endfunction()

function(_rocmenv_fail_missing name archs)
  _rocmenv_look_up(${name})
  if(NOT "$ENV{ROCM_OVERLAY}" STREQUAL "")
    _rocmenv_fail(component-missing "${name} is not in this shell (${archs})"
      "add \"${name}\" to components in rocmenv.toml, enter the shell again, and run `cmake --fresh`")
  endif()
  set(packages "rocmPackages.${name} (Nix)")
  if(debian)
    string(PREPEND packages "${debian} (Debian, Ubuntu), ")
  endif()
  if(amd)
    string(PREPEND packages "${amd}-dev or ${amd}-devel (AMD's repositories), ")
  endif()
  get_property(rows GLOBAL PROPERTY _rocmenv_amdrocm)
  list(FILTER rows INCLUDE REGEX " ${name}( |$)")
  string(REGEX REPLACE " .*" "" amdrocm "${rows}")
  string(REGEX REPLACE "^(.*)-dev$" "\\1-dev or \\1-devel" amdrocm "${amdrocm}")
  string(APPEND packages ", ${amdrocm} (AMD's repositories, since ROCm 7.14)")
  _rocmenv_fail(component-missing "${name} is not installed (${archs})"
    "install one of ${packages}; or add its prefix to CMAKE_PREFIX_PATH")
endfunction()

# Stops with the reason why the probe of `name` did not build.
function(_rocmenv_blame name archs probe_errors probe_output)
  list(JOIN archs ", " shown)
  if(probe_errors MATCHES "(invalid target ID|unsupported HIP gpu architecture):? '?([^' \n]+)")
    _rocmenv_fail(arch-unknown "\"${CMAKE_MATCH_2}\" is not an arch that this compiler knows"
      "correct it, or use a ROCm that has it")
  endif()
  # What is missing may be a component that this one includes.
  get_property(rows GLOBAL PROPERTY _rocmenv_components)
  foreach(row IN LISTS rows)
    string(REPLACE "|" ";" fields "${row}")
    list(POP_FRONT fields other other_header other_library)
    if(probe_errors MATCHES "'${other_header}' file not found"
       OR (other_library AND probe_errors MATCHES "(find|library) -l${other_library}[:\n]"))
      _rocmenv_fail_missing(${other} "${shown}")
    endif()
  endforeach()
  if(probe_errors MATCHES "Unsupported architecture")
    string(REGEX MATCHALL "errors? generated when compiling for gfx[0-9a-z-]+" refused "${probe_output}")
    list(TRANSFORM refused REPLACE ".* " "")
    if(refused)
      list(JOIN refused ", " shown)
    endif()
    _rocmenv_fail(component-arch "${name} does not support the arch (${shown})"
      "use ${name} only on the archs that it supports, and list those after ARCHS; or do not build this arch")
  endif()
  _rocmenv_build(hip "#include <cmath>\n__global__ void probe(float* v) { *v = sinf(*v); }\nint main() {}" "${archs}")
  if(NOT errors STREQUAL "")
    _rocmenv_fail(compile-error "plain HIP code does not build here, so ${name} cannot be checked"
      "fix the toolchain; `rocmenv explain` on the log may name the cause" "${errors}")
  endif()
  set(fix "install a complete ${name} of the same release as HIP")
  if(NOT "$ENV{ROCM_OVERLAY}" STREQUAL "")
    set(fix "point [overrides] in rocmenv.toml at a working copy, as in ${name} = \"../${name}/install\"")
  endif()
  _rocmenv_fail(component-broken "${name} is installed, but code that uses it does not build (${shown})"
    "${fix}" "${probe_errors}")
endfunction()

# A pass is not kept between runs: nothing short of building shows that it still holds.
function(_rocmenv_check name archs include_dirs)
  _rocmenv_look_up(${name})
  _rocmenv_find_compiler()
  get_directory_property(options INCLUDE_DIRECTORIES)
  list(APPEND options ${include_dirs})
  list(FILTER options EXCLUDE REGEX "\\$<")
  list(TRANSFORM options PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/" REGEX "^[^/]([^:]|$)")
  list(TRANSFORM options PREPEND -I)
  # The first prefix with the header is the one that find_package would give the project's targets.
  file(TO_CMAKE_PATH "$ENV{CMAKE_PREFIX_PATH}" prefixes)
  set(link -l${library})
  foreach(prefix IN LISTS ${name}_ROOT CMAKE_PREFIX_PATH prefixes roots)
    if(EXISTS "${prefix}/include/${header}" AND NOT prefix MATCHES "^/usr/?$")
      list(APPEND options "-isystem${prefix}/include" "-L${prefix}/lib" "-L${prefix}/lib64")
      # On Windows, some libraries have only a GNU import library, which -l does not find.
      if(EXISTS "${prefix}/lib/lib${library}.dll.a" AND NOT EXISTS "${prefix}/lib/${library}.lib")
        set(link -Xlinker "${prefix}/lib/lib${library}.dll.a")
      endif()
      break()
    endif()
  endforeach()
  if(library)
    list(APPEND options ${link})
  endif()

  list(JOIN archs ", " shown)
  string(SHA256 key "${name};${archs};${compiler};${options}")
  get_property(passed GLOBAL PROPERTY _rocmenv_passed)
  if(NOT key IN_LIST passed)
    message(CHECK_START "Building with ${name} for ${shown}")
    _rocmenv_probe(${name})
    _rocmenv_build(${name} "${code}" "${archs}" ${options})
    if(NOT errors STREQUAL "")
      message(CHECK_FAIL "failed")
      _rocmenv_blame(${name} "${archs}" "${errors}" "${output}")
    endif()
    message(CHECK_PASS "works")
    set_property(GLOBAL APPEND PROPERTY _rocmenv_passed ${key})
  endif()
endfunction()

function(rocmenv_require)
  # This function's own names are prefixed until ARCH_VARIABLE is read, so that they hide none of the project's.
  cmake_parse_arguments(PARSE_ARGV 0 _rocmenv "" ARCH_VARIABLE "ARCHS;INCLUDE_DIRS")
  if("ARCH_VARIABLE" IN_LIST _rocmenv_KEYWORDS_MISSING_VALUES)
    _rocmenv_fail(usage "ARCH_VARIABLE has no value" "give it the name of a variable")
  endif()
  _rocmenv_check_overlay()
  if(DEFINED _rocmenv_ARCH_VARIABLE)
    _rocmenv_read_archs("${${_rocmenv_ARCH_VARIABLE}}" "${_rocmenv_ARCH_VARIABLE}")
  else()
    set(listed ${GPU_TARGETS} ${AMDGPU_TARGETS})
    _rocmenv_is_default_arch(defaulted)
    if(NOT defaulted)
      list(PREPEND listed ${CMAKE_HIP_ARCHITECTURES})
    elseif(NOT listed)
      _rocmenv_refuse_default_arch()
    endif()
    _rocmenv_read_archs("${listed}" CMAKE_HIP_ARCHITECTURES)
    # The project may yet enable HIP, or copy GPU_TARGETS to CMAKE_HIP_ARCHITECTURES.
    cmake_language(DEFER CALL _rocmenv_refuse_default_arch)
  endif()
  _rocmenv_select("${built}" "${_rocmenv_ARCHS}")

  string(TOLOWER "${_rocmenv_UNPARSED_ARGUMENTS}" names)
  foreach(name IN LISTS names)
    _rocmenv_look_up("${name}")
    if(needing STREQUAL "")
      list(JOIN built ", " shown)
      message(STATUS "${name} is not needed for ${shown}")
    else()
      _rocmenv_check(${name} "${needing}" "${_rocmenv_INCLUDE_DIRS}")
    endif()
  endforeach()
endfunction()

cmake_policy(POP)
