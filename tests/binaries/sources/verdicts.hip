// A kernel's name says what it is: empty_* have no effect, real_* have the least that counts as one.
#define KERNEL extern "C" __attribute__((global)) void
#define DEVICE __attribute__((device))
#define THREAD __builtin_amdgcn_workitem_id_x()

extern __attribute__((shared)) float tile[];
DEVICE int counter;
struct Options { int sizes[40]; };

DEVICE inline void sync_threads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
DEVICE __attribute__((noinline)) void write_one(float* out) { *out = 1; }

KERNEL empty_body(float* out, const float* in, int n) {}
KERNEL empty_by_value(Options options) {}
KERNEL empty_barrier(float* out) { sync_threads(); }
KERNEL empty_fence(float* out) { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, ""); }
KERNEL empty_guarded_barrier(int n) { if (THREAD * 1234567 < n) sync_threads(); }
KERNEL empty_barrier_loop(int n) { for (int i = 0; i < n; i++) sync_threads(); }
KERNEL empty_dead_load(volatile float* in, int n) { if (THREAD < n) { float unused = in[THREAD]; } }
KERNEL empty_dead_sum(const float* in) { float x = in[THREAD] * 3.14f + 2.7f; asm volatile("" ::"v"(x)); }
KERNEL empty_nops(float* out) { asm volatile("s_nop 0\ns_nop 7"); }
KERNEL empty_unreachable(float* out) { __builtin_unreachable(); }
KERNEL empty_tiles(const float* in, int n) {
  for (int i = 0; i < n; i++) {
    tile[THREAD] = in[i * 256 + THREAD];
    sync_threads();
  }
}

KERNEL real_no_arguments() {}
KERNEL real_store(float* out) { *out = 1; }
KERNEL real_byte(char* out) { out[THREAD] = 0; }
KERNEL real_global(int value) { counter = value; }
KERNEL real_atomic(int* out) { __atomic_fetch_add(out, 1, __ATOMIC_RELAXED); }
KERNEL real_rare_store(float* out, int n) { if (__builtin_expect(n == 12345, 0)) *out = 1; }
KERNEL real_indirect_store(float** out) { **out = 1; }
KERNEL real_store_then_barriers(float* out) {
  *out = 1;
#pragma unroll
  for (int i = 0; i < 700; i++) asm volatile("s_nop 0");
}
KERNEL real_trap(int n) { if (n) __builtin_trap(); }
KERNEL real_call(float* out) { write_one(out); }
KERNEL real_pointer_call(void (*callee)(float*)) { float kept; callee(&kept); }
KERNEL real_wait_for_flag(volatile int* flag) { while (!*flag) {} }
KERNEL real_sleep(int n) { if (n) __builtin_amdgcn_s_sleep(9); }
KERNEL real_delay(long ticks) {
  for (long start = __builtin_readcyclecounter(); __builtin_readcyclecounter() - start < ticks;) {}
}
