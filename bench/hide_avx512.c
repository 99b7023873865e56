// Loaded into a process, hides AVX-512 and all that is newer from the libraries loaded after it,
// so that they choose their AVX2 kernels. It makes CPUID fault, which needs Linux and a CPU that
// lists cpuid_fault, and answers in its place.
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FEATURES_LEAF = 7 };
// The bits of that leaf which an AMD Zen 3 lacks: AVX-512 in all its parts, and AMX.
static const unsigned newer_b = 0xdc230000, newer_c = 0x00005842, newer_d = 0x03c0010c;

static long allow_cpuid(long allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed); }

static void answer(int number, siginfo_t *info, void *context) {
  greg_t *r = ((ucontext_t *)context)->uc_mcontext.gregs;
  const unsigned char *code = (const unsigned char *)r[REG_RIP];
  if (info->si_code != SI_KERNEL || code[0] != 0x0f || code[1] != 0xa2) {
    signal(number, SIG_DFL); // a real fault, which now happens again
    return;
  }
  unsigned leaf = r[REG_RAX], subleaf = r[REG_RCX], a, b, c, d;
  allow_cpuid(1);
  __cpuid_count(leaf, subleaf, a, b, c, d);
  allow_cpuid(0);
  if (leaf == FEATURES_LEAF && subleaf == 0) {
    b &= ~newer_b, c &= ~newer_c, d &= ~newer_d;
  } else if (leaf == FEATURES_LEAF) {
    a = b = c = d = 0; // AVX-VNNI, bfloat16 and AVX10
  }
  r[REG_RAX] = a, r[REG_RBX] = b, r[REG_RCX] = c, r[REG_RDX] = d;
  r[REG_RIP] += 2;
}

// hide_avx512 returns 0, or -1 if it cannot. Threads that start later inherit the effect.
int hide_avx512(void) {
  struct sigaction action = {.sa_sigaction = answer, .sa_flags = SA_SIGINFO};
  return sigaction(SIGSEGV, &action, NULL) ? -1 : (int)allow_cpuid(0);
}
