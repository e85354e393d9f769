#include "engine/backends/cuda/abi.hpp"
#include "engine/backends/cuda/nvrtc_compiler.hpp"
#include "engine/support/text.hpp"
#include "tests/ptx/verdict.hpp"

namespace {

using kiln::test::divergent_tables;

constexpr std::string_view helpers = R"(
#define ROLLED _Pragma("unroll 1")
#define CALLED __device__ __noinline__
struct Span { float* data; long long size; };
struct Params { float* out; int* index; int n, k; float table[64]; Span tracers[8]; };
// These are named as kiln's tables are, so that they stay in the module.
#define A __kiln_A
#define B __kiln_B
extern "C" { __constant__ float A[256]; __constant__ float B[256]; }
__device__ const float* stash;
struct Thin { const float* a; const float* b; const Params& p; };
struct Outer { const Thin& thin; int per_thread, alike; };
CALLED float at(const float* t, int i) { return t[i]; }
CALLED float after(const float* t, int i) { return t[i + 1]; }
CALLED int twice(int i) { return 2 * i; }
CALLED int lane() { return threadIdx.x % 32; }
CALLED int choose(int i, int* out) { if (i & 1) { *out = 1; return 3; } return 5; }
CALLED void put(int* to, int value) { *to = value; }
CALLED float mixed(const Thin& m, int i) {
  float s = m.b[i];
  for (int j = 0; j < m.p.k; ++j) s += m.a[j] + m.p.table[j];
  return s;
}
CALLED float nested(const Outer& o) { return o.thin.a[o.alike] + o.thin.b[o.per_thread]; }
CALLED Thin shifted(Thin m, int i) { m.a += i; return m; }
CALLED float walk(const float* t, int i, int depth) {
  return depth <= 0 ? t[i] : walk(t, i + 1, depth - 1) * walk(t, i + 2, depth - 2);
}
CALLED float climb(const float* t, int i, int depth) {
  return depth <= 0 ? t[i] : climb(t, i + threadIdx.x, depth - 1) * climb(t, i, depth - 2);
}
CALLED float sum_all(const float* const* tables, int n, int i) {
  float s = 0;
  ROLLED for (int j = 0; j < n; ++j) s += tables[j][i];
  return s;
}
struct Reader { virtual __device__ float read(int i) const = 0; };
struct Alike : Reader { CALLED float read(int) const override { return A[7]; } };
struct Apart : Reader { CALLED float read(int i) const override { return B[i]; } };
)";

struct Case {
  const char* name;
  const char* divergent;
  const char* body;  ///< Runs after the bounds check, with the thread's position `i`, the parameters `p` and a sum `s`.
};

constexpr auto cases = std::to_array<Case>({
    {"fixed_index", "", "s = A[255] + B[p.k] + p.table[p.k] + A[blockIdx.x] + B[blockDim.x];"},
    {"thread_index", "A", "s = A[i] + B[p.k];"},
    {"parameter_table", "P", "s = p.table[i % 64] + A[p.k];"},
    {"other_axes", "AB", "s = A[threadIdx.y] + B[threadIdx.z];"},
    {"loaded_pointers", "", "ROLLED for (const Span& t : p.tracers) s += t.data[i];"},
    {"pointer_per_thread", "P", "s = p.tracers[i & 7].data[0];"},
    {"loop_in_branch", "", "if (i % 3 == 0) { for (int j = 0; j < p.k; ++j) s += A[j]; } s += B[p.k];"},
    {"branch_in_loop", "",
     "ROLLED for (int j = 0; j < p.k; ++j) { if (p.out[i + j] < 0) continue; p.out[i] += A[j]; }"},
    {"loop_in_strided_loop", "", "for (int c = i; c < p.n; c += 999) for (int j = 0; j < p.k; ++j) s += A[j] * c;"},
    {"trip_count_per_thread", "", "ROLLED for (int j = 0; j < i; ++j) s += A[j];"},
    {"return_in_loop", "", "int j = 0; ROLLED for (; p.index[j]; ++j) if (p.out[i + j] < 0) return; s = A[j];"},
    {"start_per_thread", "A", "for (int j = i; j < p.k; ++j) s += A[j];"},
    {"counter_after_loop", "B", "int j = 0; ROLLED while (A[j] < p.out[i]) ++j; s = B[j];"},
    {"counter_after_uniform_loop", "", "int j = 0; ROLLED while (A[j] < p.out[0]) ++j; s = B[j];"},
    {"break_from_two_loops", "B",
     "int a = 0; ROLLED for (; a < p.k; ++a) ROLLED for (int b = 0; b < p.n; ++b) if (A[a + b] > i) goto found;"
     "found: s = B[a];"},
    {"binary_search", "A",
     "int lo = 0, hi = 255; while (lo < hi) { int m = (lo + hi) / 2; if (A[m] < i) lo = m + 1; else hi = m; } s = lo;"},
    {"selected_index", "A", "s = A[i & 1 ? p.k : p.n] + B[p.k & 1 ? p.k : p.n];"},
    {"merged_index", "A", "int j = 3; if (i & 1) { p.out[1] = 0; j = p.index[0]; } s = A[j];"},
    {"merged_uniformly", "", "int j = 3; if (p.k & 1) { p.out[i] = 0; j = p.index[0]; } s = A[j];"},
    {"counted_in_branch", "A",
     "int c = 0; ROLLED for (int j = 0; j < p.k; ++j) if (p.index[i + j]) p.out[i] += A[c++];"},
    {"loaded_index", "A", "s = A[p.index[i]] + B[p.index[p.k]];"},
    {"index_from_table", "AB", "s = B[int(A[i])];"},
    {"atomic", "A", "s = A[atomicAdd(p.index, 1)];"},
    {"shuffle", "A", "s = A[__shfl_xor_sync(~0u, i, 1)];"},
    {"volatile_load", "A", "s = A[*(volatile int*)p.index];"},
    {"shared_memory", "A", "__shared__ int t[64]; t[i] = i; __syncthreads(); s = A[t[i ^ 1]] + B[t[p.k]];"},
    {"local_arrays", "A",
     "int x[40], y[40]; ROLLED for (int j = 0; j < 40; ++j) { x[j] = i + j; y[j] = j * p.n; } s = A[x[p.k]] + "
     "B[y[p.k]];"},
    {"local_store_per_thread", "A", "int x[40] = {}; x[i] = 1; s = A[x[p.k]];"},
    {"address_through_memory", "A", "stash = A; __syncthreads(); s = at(stash, i) + B[p.k];"},
    {"calls_kept_apart", "B", "s = at(A, p.k) + at(B, i) + at(p.table, 2) + at(p.out, i);"},
    {"results", "B", "s = A[twice(p.k)] + B[twice(i)];"},
    {"result_from_thread", "A", "s = A[lane()];"},
    {"result_from_branch", "A", "s = A[choose(i, p.index)] + B[choose(p.k, p.index)];"},
    {"result_through_pointer", "A", "int x, y; put(&x, i); put(&y, p.k); s = A[x] + B[y];"},
    {"store_by_some_threads", "A", "int x = 0; if (i & 1) put(&x, 1); s = A[x];"},
    {"thin_struct", "B", "s = mixed(Thin{A, B, p}, i);"},
    {"nested_struct", "B", "Thin m{A, B, p}; s = nested(Outer{m, i, p.k});"},
    {"struct_beside_sine", "B", "Thin m{A, B, p}; s = sinf(p.out[i]) + nested(Outer{m, i, p.k}); printf(\"%f\", s);"},
    {"struct_in_strided_loop", "B",
     "for (int c = i; c < p.n; c += 999) { Thin m{A, B, p}; s += nested({m, c, p.k}); }"},
    {"struct_by_value", "A", "Thin m = shifted({A, B, p}, i); s = m.a[0] + m.b[p.k];"},
    {"array_of_tables", "", "const float* t[] = {A, B, p.table}; s = sum_all(t, p.k, p.n);"},
    {"array_of_tables_per_thread", "AP", "const float* t[] = {A, p.table}; s = sum_all(t, p.k, i);"},
    {"recursion", "B", "s = walk(A, 0, p.k) + walk(B, i, p.k);"},
    {"recursion_adds_thread", "A", "s = climb(A, 0, p.k);"},
    {"function_pointer", "A", "auto f = p.k ? at : after; s = f(A, i) + f(B, p.n);"},
    {"virtual_call", "B", "Alike x; Apart y; const Reader* r[] = {&x, &y}; s = r[p.k]->read(i);"},
    {"assembly_lane", "A", "int j; asm(\"mov.u32 %0, %%laneid;\" : \"=r\"(j)); s = A[j];"},
    {"assembly_scopes", "A",
     "auto f = [](int x) { int j; asm volatile(\"{ .reg .pred q; .reg .b32 t; mov.b32 t, 1; setp.eq.s32 q, %1, 0;"
     "@q bra DONE; mov.b32 t, 2; DONE: mov.b32 %0, t; }\" : \"=r\"(j) : \"r\"(x)); return j; }; s = A[f(i)] + "
     "B[f(p.k)];"},
});

const auto compiler = kiln::cuda::make_compiler("sm_90");

std::string assembly_of(const kiln::backend::CompileJob& job) {
  const kiln::backend::CompileResult result = compiler->compile(job);
  REQUIRE_MESSAGE(result.image.has_value(), result.log);
  return result.assembly;
}

std::string compile(std::span<const Case> kernels, std::vector<std::string> options = {}) {
  kiln::backend::CompileJob job;
  job.source = helpers;
  for (const Case& kernel : kernels) {
    job.source += std::string("extern \"C\" __global__ void ") + kernel.name + "(const __grid_constant__ Params p) {" +
                  "int i = blockIdx.x * blockDim.x + threadIdx.x; if (i >= p.n) return; float s = 0; {" + kernel.body +
                  "} p.out[i] = s; }\n";
  }
  job.symbol = kernels.front().name;
  job.options = std::move(options);
  return kiln::replace_all(assembly_of(job), "__kiln_", "");
}

bool has_nvrtc() {
  const bool found = compiler->identity().has_value();
  if (!found) MESSAGE("skipped: NVRTC is not installed");
  return found;
}

}  // namespace

TEST_CASE("exactly the tables that compiled code indexes per thread are found") {
  if (!has_nvrtc()) return;
  const std::string ptx = compile(cases, {"--generate-line-info"});
  for (const Case& kernel : cases) {
    INFO(std::string(kernel.name));
    CHECK(divergent_tables(ptx, kernel.name) == std::string(kernel.divergent));
  }
}

TEST_CASE("the engine's own entry point keeps uniform reads uniform") {
  if (!has_nvrtc()) return;
  const std::array<std::string, 2> symbols{kiln::cuda::bank_symbol, "k_param_3"};
  for (int rank = 1; rank <= 4; ++rank) {
    CAPTURE(rank);
    const bool bank_per_thread = rank % 2 == 0;
    kiln::backend::CompileJob job;
    job.symbol = "k";
    job.source = std::string(compiler->prelude()) +
                 "constexpr bool bank_per_thread = " + (bank_per_thread ? "true;" : "false;") + R"(
      template <class... Index>
      __device__ void __kiln_call(const unsigned char* params, const unsigned char* bank, const unsigned char*, Index... at) {
        const long long i = (at + ...);
        int sum = (bank_per_thread ? bank : params)[i];
        for (int j = 0; j < params[8]; ++j) sum += (bank_per_thread ? params : bank)[j];
        (*reinterpret_cast<int* const*>(params))[i] = sum;
      })" + compiler->entry_point({"k", {.rank = rank}, 512, 512});
    CHECK(kiln::cuda::ptx::read_divergently(assembly_of(job), "k", symbols) ==
          std::vector{bank_per_thread, !bank_per_thread});
  }
}

TEST_CASE("no divergent read is missed in unoptimised code") {
  if (!has_nvrtc()) return;
  const std::string ptx = compile(cases, {"--device-debug"});
  CHECK(divergent_tables(ptx, "fixed_index").empty());
  for (const Case& kernel : cases) {
    INFO(std::string(kernel.name));
    const std::string found = divergent_tables(ptx, kernel.name);
    CHECK(std::string_view(kernel.divergent).find_first_not_of(found) == std::string_view::npos);
  }
}
