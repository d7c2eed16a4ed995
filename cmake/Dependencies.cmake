find_package(fmt REQUIRED)
find_package(GIF REQUIRED)
find_package(JPEG REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(PNG REQUIRED)
find_package(TBB REQUIRED)
find_package(TIFF REQUIRED)
find_package(ZLIB REQUIRED)
find_path(FLATBUFFERS_INCLUDE_DIR flatbuffers/flatbuffers.h REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/encodedstream.h REQUIRED)

# These have no CMake package, or one that asks for things that we do not use (OpenCL, zip tools).
function(import_library target header library)
  find_path(${library}_INCLUDE_DIR ${header} ${ARGN} REQUIRED)
  find_library(${library}_LIBRARY ${library} ${ARGN} REQUIRED)
  add_library(${target} UNKNOWN IMPORTED)
  set_target_properties(${target} PROPERTIES
    IMPORTED_LOCATION ${${library}_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${${library}_INCLUDE_DIR})
endfunction()

import_library(imported::zip zip.h zip)
import_library(imported::csv csv.h csv)
import_library(imported::exif libexif/exif-data.h exif)
import_library(imported::hwloc hwloc/cpukinds.h hwloc)  # 2.4 or later
import_library(imported::stb stb/stb_image.h stb)
import_library(imported::tiffxx tiffio.hxx tiffxx)
import_library(imported::webp webp/decode.h webp)
import_library(imported::webpdemux webp/demux.h webpdemux)

set(ONEDNN_ROOT "" CACHE PATH "Prefix of a oneDNN to use in place of the system's")
if(ONEDNN_ROOT)
  set(onednn_search PATHS ${ONEDNN_ROOT} PATH_SUFFIXES include lib lib64 NO_DEFAULT_PATH)
endif()
import_library(imported::dnnl oneapi/dnnl/dnnl.hpp dnnl ${onednn_search})
# conda-forge's oneDNN needs the newer C++ runtime that comes with it.
if(ONEDNN_ROOT AND EXISTS ${ONEDNN_ROOT}/lib/libstdc++.so)
  target_link_libraries(imported::dnnl INTERFACE ${ONEDNN_ROOT}/lib/libstdc++.so)
endif()

# oneDNN runs inside our tasks, and is held to one thread through OpenMP.
file(STRINGS ${dnnl_INCLUDE_DIR}/oneapi/dnnl/dnnl_config.h onednn_uses_openmp
  REGEX "define DNNL_CPU_THREADING_RUNTIME DNNL_RUNTIME_OMP")
if(NOT onednn_uses_openmp)
  message(FATAL_ERROR "${dnnl_LIBRARY} does not use OpenMP; set ONEDNN_ROOT to a oneDNN that does")
endif()
