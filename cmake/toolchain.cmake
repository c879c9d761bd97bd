# Varve is built with GCC 16. The sanitizers and fuzzers use Clang, on that GCC's library.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  execute_process(COMMAND g++ -print-libgcc-file-name
    OUTPUT_VARIABLE libgcc OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  cmake_path(GET libgcc PARENT_PATH gcc_folder)
  add_compile_options(--gcc-install-dir=${gcc_folder})
  add_link_options(--gcc-install-dir=${gcc_folder})
elseif(CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Varve needs GCC 16 or later, but ${CMAKE_CXX_COMPILER} is "
                      "${CMAKE_CXX_COMPILER_VERSION}. Put a newer one first on PATH, or name it in CXX.")
endif()
