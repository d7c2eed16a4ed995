// Prints the GPU's properties as cuDNN sees them, in the form of h100_properties.json.
#include <cudnn.h>

#include <cstdio>
#include <string>

int main() {
#if CUDNN_VERSION >= 90800
  cudnnBackendDescriptor_t properties = nullptr;
  const int32_t device = 0;
  std::string json(size_t{1} << 16, '\0');
  int64_t length = 0;
  cudnnStatus_t status =
      cudnnBackendCreateDescriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR, &properties);
  if (status == CUDNN_STATUS_SUCCESS)
    status = cudnnBackendSetAttribute(properties, CUDNN_ATTR_DEVICEPROP_DEVICE_ID, CUDNN_TYPE_INT32,
                                      1, &device);
  if (status == CUDNN_STATUS_SUCCESS) status = cudnnBackendFinalize(properties);
  if (status == CUDNN_STATUS_SUCCESS) {
    status = cudnnBackendGetAttribute(properties, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION,
                                      CUDNN_TYPE_CHAR, std::ssize(json), &length, json.data());
  }
  if (status == CUDNN_STATUS_SUCCESS) return std::puts(json.c_str()) < 0 ? 3 : 0;
  std::fprintf(stderr, "cuDNN cannot describe GPU 0: %s\n", cudnnGetErrorString(status));
#else
  std::fputs("describing a GPU needs cuDNN 9.8\n", stderr);
#endif
  return 3;
}
