// Single instructions, at the edges that the PTX manual defines.
#include "harness.h"

namespace {

// The body leaves its result in h, r, d or p, which are 16, 32, 64 and 1 bits wide.
std::string module_around(const std::string& body, const char* params = "") {
  return std::string(".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry k(.param .u64 out") + params +
         R"() {
    .reg .b16 h, g; .reg .b32 r, s; .reg .b64 d, e; .reg .pred p;
    mov.b16 h, 0; mov.b32 r, 0; mov.b64 d, 0; mov.pred p, 0;
    )" + body +
         R"(;
    cvt.u64.u16 e, h; or.b64 d, d, e; cvt.u64.u32 e, r; or.b64 d, d, e; @p mov.b64 d, 1;
    ld.param.u64 e, [out]; st.global.u64 [e], d; ret;
  })";
}

constexpr std::pair<const char*, u64> instruction_cases[] = {
    {"add.s32 r, 0x7fffffff, 1", 0x80000000},
    {"mul.wide.s32 d, -2, 3", -6ull},
    {"mul.wide.u32 d, 0xffffffff, 2", 0x1fffffffe},
    {"mul.hi.s32 r, -2, 3", 0xffffffff},
    {"mul.hi.u64 d, -1, -1", -2ull},
    {"mad.wide.s32 d, -1, 1, 0x100000000", 0xffffffff},
    {"add.cc.u32 s, -1, 1; madc.lo.u32 r, 2, 3, 4", 11},
    {"sub.cc.u64 e, 0, 1; subc.u64 d, 5, 0", 4},
    {"div.s32 r, -7, 2", u32(-3)},
    {"div.u32 r, -7, 2", 0x7ffffffc},
    {"div.s64 d, 0x8000000000000000, -1", 1ull << 63},
    {"rem.s32 r, -7, 2", u32(-1)},
    {"min.s16 h, -1, 1", 0xffff},
    {"min.u16 h, -1, 1", 1},
    {"abs.s32 r, -5", 5},
    {"shr.s32 r, -8, 40", u32(-1)},
    {"shr.u32 r, -8, 32", 0},
    {"shl.b32 r, 1, 32", 0},
    {"shf.l.wrap.b32 r, 0x80000000, 1, 33", 3},
    {"shf.r.clamp.b32 r, 1, 2, 99", 2},
    {"bfe.s32 r, 0xf0, 4, 4", u32(-1)},
    {"bfe.u32 r, 0xf0000000, 28, 8", 15},
    {"bfi.b32 r, 5, 0xffff, 4, 8", 0xf05f},
    {"bfind.s32 r, -3", 1},
    {"bfind.shiftamt.u32 r, 1", 31},
    {"clz.b64 r, 1", 63},
    {"popc.b32 r, -1", 32},
    {"brev.b32 r, 3", 0xc0000000},
    {"prmt.b32 r, 0x33221180, 0x77665544, 0x8741", 0xff774411},
    {"dp4a.u32.s32 r, 0x01ff0280, 0x7fff0380, 5", u32(5 - 128 * 128 + 6 - 255 + 127)},
    {"lop3.b32 r, 0xf0, 0xcc, 0xaa, 0x1a", 0x1a},
    {"mov.b64 e, 0x100000002; mov.b64 {s, r}, e", 1},
    {"mov.b16 g, -1; mov.b32 r, {g, h}", 0xffff},
    {"setp.lt.s32 p, -1, 0", 1},
    {"setp.lo.u32 p, -1, 0", 0},
    {"setp.ne.f32 p, 0f7FC00000, 0f00000000", 0},
    {"setp.neu.f32 p, 0f7FC00000, 0f00000000", 1},
    {"setp.eq.ftz.f32 p, 0f00000001, 0f00000000", 1},
    {"setp.eq.and.s32 p, 1, 1, !p", 1},
    {"set.gt.f32.s32 r, 2, 1", 0x3f800000},
    {"testp.subnormal.f32 p, 0f00000001", 1},
    {"add.rn.f32 r, 0f3F800000, 0f33800000", 0x3f800000},
    {"add.rp.f32 r, 0f3F800000, 0f33800000", 0x3f800001},
    {"fma.rm.f32 r, 0f3F800000, 0f3F800000, 0f80000001", 0x3f7fffff},
    {"fma.rn.f32 r, 0f3F800001, 0f3F800001, 0fBF800002", 0x28800000},
    {"mul.f32 r, 0f00800000, 0.5", 0x00400000},
    {"mul.ftz.f32 r, 0f00800000, 0.5", 0},
    {"add.sat.f32 r, 0.75, 0.75", 0x3f800000},
    {"div.rn.f32 r, 0.0, 0.0", 0x7fffffff},
    {"div.approx.f32 r, 0f7F000000, 0f7F000000", 0},
    {"max.f32 r, 0f7FC00000, -1.0", 0xbf800000},
    {"max.NaN.f32 r, 0f7FC00000, -1.0", 0x7fffffff},
    {"min.f32 r, 0f00000000, 0f80000000", 0x80000000},
    {"copysign.f32 r, -1.0, 2.0", 0xc0000000},
    {"ex2.approx.f32 r, 0fFF800000", 0},
    {"tanh.approx.f32 r, 1.0", 0x3f430000},
    {"cvt.rni.s32.f32 r, 2.5", 2},
    {"cvt.rmi.s32.f32 r, -0.5", u32(-1)},
    {"cvt.rzi.s32.f32 r, 0f7F800000", 0x7fffffff},
    {"cvt.rzi.s32.f32 r, 0f7FC00000", 0},
    {"cvt.rzi.s64.f32 d, 0f7FC00000", 1ull << 63},
    {"cvt.rzi.u32.f32 r, -3.0", 0},
    {"cvt.rpi.f32.f32 r, -0.5", 0x80000000},
    {"cvt.rn.f32.s32 r, 16777219", 0x4b800002},
    {"cvt.rz.f32.s32 r, 16777219", 0x4b800001},
    {"cvt.rn.f32.u64 r, 0x8000008000000001", 0x5f000001},
    {"cvt.s32.s8 r, 0x80", u32(-128)},
    {"cvt.sat.u8.s32 r, 300", 255},
    {"cvt.rn.f16.f32 h, 65519.0", 0x7bff},
    {"cvt.rn.f16.f32 h, 65520.0", 0x7c00},
    {"cvt.rz.f16.f32 h, -70000.0", 0xfbff},
    {"cvt.rn.f16.f32 h, 0f33000001", 1},
    {"cvt.rn.f16.f32 h, 0f33000000", 0},
    {"mov.b16 g, 0x8001; cvt.f32.f16 r, g", 0xb3800000},
    {"cvt.rn.f16x2.f32 r, 1.0, 2.0", 0x3c004000},
    {"cvt.rn.bf16.f32 h, 0f3F818000", 0x3f82},
    {"cvt.rna.tf32.f32 r, 0f3F801000", 0x3f802000},
    {"mov.b32 s, 0x3c004000; fma.rn.f16x2 r, s, s, s", 0x40004600},
    {".local .align 4 .b8 x[4]; st.local.u32 [x], 0x8000; ld.local.s8 r, [x+1]", u32(-128)},
};

CUresult load_text(const std::string& text) {
  CUmodule module;
  return cuModuleLoadData(&module, text.c_str());
}

}  // namespace

TEST(instructions_give_known_answers) {
  start();
  CUdeviceptr out = allocate(8);
  int wrong = 0;
  for (auto [body, want] : instruction_cases) {
    CUmodule module;
    CUfunction function;
    OK(cuModuleLoadData(&module, module_around(body).c_str()));
    OK(cuModuleGetFunction(&function, module, "k"));
    OK(launch(function, 1, 1, {out}));
    if (u64 got = download<u64>(out, 1)[0]; got != want)
      wrong++, std::fprintf(stderr, "%s gives %#lx, not %#lx\n", body, got, want);
  }
  CHECK(wrong == 0);
}

TEST(what_is_unknown_fails_the_load_by_name) {
  start();
  for (const char* opcode : {"vadd.s32.s32.s32", "add.sat.s32", "add.strange.f32", "mul.s32"}) {
    RETURNS(CUDA_ERROR_INVALID_PTX, load_text(module_around(opcode + std::string(" r, r, r"))));
    CHECK(said((std::string("line 7: unknown instruction ") + opcode).c_str()));
  }
  char log[100];
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[] = {log, reinterpret_cast<void*>(sizeof log)};
  CUmodule module;
  RETURNS(CUDA_ERROR_INVALID_PTX,
          cuModuleLoadDataEx(&module, module_around("bra nowhere").c_str(), 2, options, values));
  CHECK(std::strstr(log, "no label nowhere"));
}

TEST(truncated_text_fails_the_load) {
  start();
  std::string whole = module_around("add.s32 r, r, 1");
  for (size_t length = whole.find(".entry") + 1; length < whole.size(); length++)
    RETURNS(CUDA_ERROR_INVALID_PTX, load_text(whole.substr(0, length)));
}

TEST(modules_keep_to_static_limits) {
  start();
  OK(load_text(module_around(".shared .b8 x[49152]", ", .param .b8 more[4088]")));
  RETURNS(CUDA_ERROR_INVALID_PTX, load_text(module_around(".shared .b8 x[49153]")));
  RETURNS(CUDA_ERROR_INVALID_PTX, load_text(module_around("ret", ", .param .b8 more[4089]")));
}

TEST(modules_need_their_driver_and_gpu) {
  in_process([] {
    set("DRIVER_VERSION", "11080"), start(),
        RETURNS(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, load_text(module_around("ret")));
  });
  in_process(
      [] { set("CAPABILITY", "75"), start(), RETURNS(CUDA_ERROR_INVALID_PTX, load_text(module_around("ret"))); });
}
