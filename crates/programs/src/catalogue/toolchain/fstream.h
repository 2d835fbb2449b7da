// The pinned libc++ was built without files. Its file streams are templates over stdio, so they need
// nothing of the library: this stands before its <fstream>, and turns them on.
#pragma once
#include <filesystem>

#undef _LIBCPP_HAS_NO_FILESYSTEM
#undef _LIBCPP_AVAILABILITY_HAS_ADDITIONAL_IOSTREAM_EXPLICIT_INSTANTIATIONS_1
#define _LIBCPP_AVAILABILITY_HAS_ADDITIONAL_IOSTREAM_EXPLICIT_INSTANTIATIONS_1 0
#include_next <fstream>
#define _LIBCPP_HAS_NO_FILESYSTEM
