// A small library for tvm-ffi: exported kernels, global functions, and calls back by name.
#include <tvm/ffi/container/tensor.h>
#include <tvm/ffi/function.h>
#include <tvm/ffi/reflection/registry.h>

namespace ffi = tvm::ffi;

static void AddOne(ffi::TensorView input, ffi::TensorView output) {
  for (int64_t i = 0; i < input.numel(); ++i) {
    static_cast<float*>(output.data_ptr())[i] = static_cast<float*>(input.data_ptr())[i] + 1;
  }
}
TVM_FFI_DLL_EXPORT_TYPED_FUNC(add_one, AddOne);

TVM_FFI_STATIC_INIT_BLOCK() {
  ffi::reflection::GlobalDef()
      .def("cpp.triple", [](int64_t value) { return 3 * value; })
      .def("cpp.apply", [](ffi::Function function, ffi::Any value) { return function(value); })
      .def("cpp.call_named", [](ffi::String name, ffi::Any value) {
        return ffi::Function::GetGlobalRequired(name)(value);
      });
}
