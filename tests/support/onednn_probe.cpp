// Shows whether oneDNN and its own libraries load on a CPU, with none of our code involved.
#include <oneapi/dnnl/dnnl.h>

int main() { return dnnl_version()->major > 0 ? 0 : 1; }
