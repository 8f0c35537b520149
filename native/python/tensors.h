// Tensor descriptors, and their conversion to and from numpy arrays. Needs the GIL.
#pragma once

#include "python/peer.h"

#include <string>

namespace packcall {

// The fixed part of a tensor's entry. `rank` extents follow, then `file_length` bytes of name.
#pragma pack(push, 1)
struct [[gnu::may_alias]] TensorHead {
  uint8_t type_code;  // as in DLPack
  uint8_t bits;
  uint8_t read_only;
  uint8_t rank;
  int32_t device_type;
  int32_t device_id;
  uint32_t file_length;
  uint64_t address;  // an offset, when a file is named
};
#pragma pack(pop)
static_assert(sizeof(TensorHead) == 24);

// True for numpy.ndarray itself, once numpy's C API has been loaded.
bool is_plain_array(PyObject* value);
// True for a plain array with that very dtype object, or with any if `dtype` is None.
bool is_array_of(PyObject* value, PyObject* dtype);
// Whether Java, in this process, can use the memory of a plain array as it stands.
bool is_shareable(PyObject* array);
// Loads numpy's C API, importing numpy if need be.
bool load_numpy();
// Writes the descriptor of a shareable array.
void write_array_descriptor(PyObject* array, Writer& out);
// Whether a plain array is small and shareable, and only `holders` references lead to its memory.
bool is_small_and_unshared(PyObject* array, Py_ssize_t holders);
// Copies such an array to where another process can read it, and describes the copy.
PyRef copy_for_peer(Peer* peer, PyObject* array, PyRef& descriptor);
// Python, for all other tensors; see _native.pyi. `code` and `bits` are DLPack's.
PyObject* can_describe_tensor(PyObject* module, PyObject* args);
PyObject* describe_tensor(PyObject* module, PyObject* args);
// Moves past a descriptor.
void skip_tensor_descriptor(Reader& in);
// An array over the described memory, which `ref` keeps alive. The descriptor must be whole.
PyRef read_tensor(Peer* peer, PyRef ref, Reader in);

}  // namespace packcall
