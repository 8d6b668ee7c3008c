#include <torch/extension.h>

template <typename T>
void scale(T* values, float factor, int64_t count);

void scale_in_place(at::Tensor tensor, float factor) {
  TORCH_CHECK(tensor.is_cuda() && tensor.is_contiguous(), "expected a contiguous tensor on the GPU");
  if (tensor.numel() == 0) return;
  if (tensor.scalar_type() == at::kHalf) {
    scale(tensor.data_ptr<at::Half>(), factor, tensor.numel());
  } else {
    scale(tensor.data_ptr<float>(), factor, tensor.numel());
  }
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("scale_", &scale_in_place); }
