#include "python/tensors.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

namespace packcall {
namespace {

enum TypeCode : uint8_t {
  kSigned = 0,
  kUnsigned = 1,
  kReal = 2,
  kBfloat = 4,
  kComplex = 5,
  kBool = 6
};
constexpr int32_t kCpu = 1;
constexpr npy_intp kMaxBytesUnderGil = 64 << 10;

std::atomic<bool> numpy_loaded{false};

PyArrayObject* as_array(PyObject* value) { return reinterpret_cast<PyArrayObject*>(value); }

// -1 for a dtype that Java has no name for.
int type_code_of(PyArrayObject* array) {
  int number = PyArray_TYPE(array);
  if (number == NPY_BOOL) return kBool;
  if (PyTypeNum_ISSIGNED(number)) return kSigned;
  if (PyTypeNum_ISUNSIGNED(number)) return kUnsigned;
  if (number == NPY_HALF || number == NPY_FLOAT || number == NPY_DOUBLE) return kReal;
  return number == NPY_CFLOAT || number == NPY_CDOUBLE ? kComplex : -1;
}

int numpy_type_of(int code, int bits) {
  static constexpr struct {
    uint8_t code, bits;
    int number;
  } kTypes[] = {
      {kReal, 32, NPY_FLOAT32},      {kReal, 64, NPY_FLOAT64},        {kSigned, 64, NPY_INT64},
      {kSigned, 32, NPY_INT32},      {kUnsigned, 8, NPY_UINT8},       {kSigned, 16, NPY_INT16},
      {kSigned, 8, NPY_INT8},        {kUnsigned, 16, NPY_UINT16},     {kUnsigned, 32, NPY_UINT32},
      {kUnsigned, 64, NPY_UINT64},   {kReal, 16, NPY_HALF},           {kBool, 8, NPY_BOOL},
      {kComplex, 64, NPY_COMPLEX64}, {kComplex, 128, NPY_COMPLEX128}, {kBfloat, 16, NPY_UINT16},
  };
  for (const auto& type : kTypes) {
    if (type.code == code && type.bits == bits) return type.number;
  }
  return -1;
}

bool is_known(int code, int bits, Py_ssize_t rank) {
  return numpy_type_of(code, bits) >= 0 && rank <= kMaxRank;
}

template <typename ExtentOf>
void write_descriptor(const TensorHead& head, ExtentOf extent_of, const char* file, Writer& out) {
  uint8_t* at = out.reserve(sizeof head + head.rank * sizeof(int64_t) + head.file_length);
  if (!at) return;
  new (at) TensorHead(head);
  at += sizeof head;
  for (int axis = 0; axis < head.rank; ++axis, at += sizeof(int64_t)) {
    int64_t extent = extent_of(axis);
    std::memcpy(at, &extent, sizeof extent);
  }
  std::memcpy(at, file, head.file_length);
}

void write_descriptor(PyArrayObject* array, const char* file, uint64_t address, Writer& out) {
  write_descriptor(
      {static_cast<uint8_t>(type_code_of(array)), static_cast<uint8_t>(PyArray_ITEMSIZE(array) * 8),
       !PyArray_ISWRITEABLE(array), static_cast<uint8_t>(PyArray_NDIM(array)), kCpu, 0,
       static_cast<uint32_t>(std::strlen(file)), address},
      [&](int axis) { return PyArray_DIM(array, axis); }, file, out);
}

template <typename Write>
PyObject* descriptor_bytes(Write write) {
  uint8_t frame[512];
  Writer out(frame, sizeof frame);
  write(out);
  if (PyErr_Occurred()) return nullptr;
  if (!out.ok()) return PyErr_NoMemory();
  return PyBytes_FromStringAndSize(reinterpret_cast<char*>(out.data()), out.size());
}

PyRef array_over(void* data, PyRef keeper, int type, int rank, npy_intp* shape, bool read_only) {
  PyRef array = PyRef::take(
      PyArray_NewFromDescr(&PyArray_Type, PyArray_DescrFromType(type), rank, shape, nullptr, data,
                           read_only ? NPY_ARRAY_CARRAY_RO : NPY_ARRAY_CARRAY, nullptr));
  if (!array || PyArray_SetBaseObject(as_array(array.get()), keeper.release()) < 0) return {};
  return array;
}

}  // namespace

// Two threads may both load it, and then write the same addresses.
bool load_numpy() {
  if (!numpy_loaded && _import_array() == 0) numpy_loaded = true;
  return numpy_loaded;
}

bool is_plain_array(PyObject* value) { return numpy_loaded && PyArray_CheckExact(value); }

bool is_array_of(PyObject* value, PyObject* dtype) {
  return is_plain_array(value) &&
         (dtype == Py_None || reinterpret_cast<PyObject*>(PyArray_DESCR(as_array(value))) == dtype);
}

bool is_shareable(PyObject* value) {
  PyArrayObject* array = as_array(value);
  return PyArray_ISCARRAY_RO(array) && PyArray_NDIM(array) <= kMaxRank && type_code_of(array) >= 0;
}

void write_array_descriptor(PyObject* value, Writer& out) {
  PyArrayObject* array = as_array(value);
  write_descriptor(array, "", reinterpret_cast<uintptr_t>(PyArray_DATA(array)), out);
}

bool is_small_and_unshared(PyObject* value, Py_ssize_t holders) {
  if (!is_shareable(value) || PyArray_NBYTES(as_array(value)) > kMaxBytesUnderGil) return false;
  for (; is_plain_array(value); value = PyArray_BASE(as_array(value)), holders = 1) {
    auto* fields = reinterpret_cast<PyArrayObject_fields*>(value);
    if (Py_REFCNT(value) != holders || fields->weakreflist) return false;
    if (!fields->base) return PyArray_CHKFLAGS(as_array(value), NPY_ARRAY_OWNDATA);
  }
  // pybind11 hands over memory in a capsule with no name. DLPack's, which only lend, have one.
  return PyCapsule_CheckExact(value) && Py_REFCNT(value) == 1 && !PyCapsule_GetName(value);
}

PyRef copy_for_peer(Peer* peer, PyObject* value, PyRef& descriptor) {
  PyArrayObject* array = as_array(value);
  PyRef size = PyRef::take(PyLong_FromSsize_t(PyArray_NBYTES(array)));
  PyRef room = size ? call_method(peer->object(), "room_for_tensor", size.get()) : PyRef();
  PyObject* lease;
  const char* file;
  unsigned long long address, offset;
  if (!room || !PyArg_ParseTuple(room.get(), "OKsK", &lease, &address, &file, &offset)) return {};
  void* data = reinterpret_cast<void*>(address);
  std::memcpy(data, PyArray_DATA(array), PyArray_NBYTES(array));
  descriptor = PyRef::take(
      descriptor_bytes([&](Writer& out) { write_descriptor(array, file, offset, out); }));
  if (!descriptor) return {};
  return array_over(data, PyRef::borrow(lease), PyArray_TYPE(array), PyArray_NDIM(array),
                    PyArray_DIMS(array), !PyArray_ISWRITEABLE(array));
}

PyObject* can_describe_tensor(PyObject*, PyObject* args) {
  int code, bits, rank;
  if (!PyArg_ParseTuple(args, "iii", &code, &bits, &rank)) return nullptr;
  return PyBool_FromLong(is_known(code, bits, rank));
}

PyObject* describe_tensor(PyObject*, PyObject* args) {
  uint8_t code, bits;
  PyObject* shape;
  int device_type, device_id, read_only = false;
  const char* file = "";
  unsigned long long address = 0;
  if (!PyArg_ParseTuple(args, "bbO!(ii)|psK", &code, &bits, &PyTuple_Type, &shape, &device_type,
                        &device_id, &read_only, &file, &address)) {
    return nullptr;
  }
  Py_ssize_t rank = PyTuple_GET_SIZE(shape);
  if (!is_known(code, bits, rank)) return fail(PyExc_ValueError, "Java has no such tensors");
  return descriptor_bytes([&](Writer& out) {
    write_descriptor(
        {code, bits, read_only != 0, static_cast<uint8_t>(rank), device_type, device_id,
         static_cast<uint32_t>(std::strlen(file)), address},
        [&](int axis) { return PyLong_AsLongLong(PyTuple_GET_ITEM(shape, axis)); }, file, out);
  });
}

void skip_tensor_descriptor(Reader& in) {
  if (auto* head = in.in_place<TensorHead>()) {
    in.take(head->rank * sizeof(int64_t) + head->file_length);
  }
}

PyRef read_tensor(Peer* peer, PyRef ref, Reader in) {
  if (!load_numpy()) return {};
  const volatile TensorHead& head = *in.in_place<TensorHead>();
  int type = numpy_type_of(head.type_code, head.bits);
  bool valid = type >= 0 && head.rank <= kMaxRank && head.device_type == kCpu;
  npy_intp shape[kMaxRank];
  long long bytes = head.bits / 8;
  for (int axis = 0; valid && axis < head.rank; ++axis) {
    shape[axis] = in.get<int64_t>();
    // Dividing is slow, and only a huge tensor needs it.
    bool is_small = (bytes | shape[axis]) < INT32_MAX;
    valid = shape[axis] >= 0 && (is_small || !bytes || shape[axis] <= LLONG_MAX / bytes);
    if (valid) bytes *= shape[axis];
  }
  if (!valid) return fail(PyExc_ValueError, "malformed message: bad tensor descriptor");

  void* data = reinterpret_cast<void*>(head.address);
  if (!peer->state->shares_addresses) {
    // Addresses mean nothing across processes: the peer maps the file and checks the bounds.
    const uint8_t* file = in.take(head.file_length);
    ref = PyRef::take(PyObject_CallMethod(peer->object(), "map_tensor", "Os#KL", ref.get(), file,
                                          Py_ssize_t{head.file_length}, uint64_t{head.address},
                                          bytes));
    if (!ref) return {};
    PyRef address = PyRef::take(PyObject_GetAttrString(ref.get(), "address"));
    if (!address) return {};
    data = PyLong_AsVoidPtr(address.get());
  }
  alignas(64) static char nothing[1];  // numpy would allocate for a null pointer
  PyRef array =
      array_over(bytes ? data : nothing, std::move(ref), type, head.rank, shape, head.read_only);
  if (!array || head.type_code != kBfloat) return array;
  return call_method(peer->object(), "as_bfloat16", array.get());
}

}  // namespace packcall
