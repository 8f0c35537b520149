cmake_minimum_required(VERSION 3.18)
project(packcall LANGUAGES CXX)

if(NOT UNIX)
  message(FATAL_ERROR "packcall supports Linux only: native/platform has nothing for ${CMAKE_SYSTEM_NAME}.")
endif()

option(PACKCALL_WERROR "Treat compiler warnings as errors" OFF)
option(PACKCALL_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module NumPy)
include(jar.cmake)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
find_package(Threads REQUIRED)

# Of the two libraries only the extension needs libpython, so the JVM can load the launcher first.
add_library(packcall_launcher MODULE embed/launcher.cpp)
set(guarded_sources
    module.cpp
    embed/boot.cpp embed/java_entry.cpp embed/jdk_internals.cpp embed/jni_bridge.cpp
    embed/jpype_attach.cpp embed/turnstile.cpp
    worker/channel.cpp
    python/calls.cpp python/codec.cpp python/decode.cpp python/encode.cpp python/errors.cpp
    python/function.cpp python/handles.cpp python/origins.cpp python/peer.cpp
    python/running_call.cpp python/tensors.cpp
    platform/process.cpp platform/rebind.cpp platform/signals.cpp platform/threads.cpp)
Python_add_library(_native MODULE WITH_SOABI ${guarded_sources} platform/unwind_barrier.cpp)
target_include_directories(_native SYSTEM PRIVATE ${Python_NumPy_INCLUDE_DIRS})
# See platform/unwind_barrier.cpp: no destructor of ours may run when CPython ends a thread.
set_source_files_properties(${guarded_sources} embed/launcher.cpp PROPERTIES COMPILE_OPTIONS -fno-exceptions)

foreach(target packcall_launcher _native)
  target_include_directories(${target} PRIVATE .)
  target_include_directories(${target} SYSTEM PRIVATE ${JNI_HEADER_DIRS})
  target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  target_compile_options(${target} PRIVATE -Wall -Wextra -fno-plt $<$<BOOL:${PACKCALL_WERROR}>:-Werror>)
  if(PACKCALL_SANITIZE)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=undefined)
    target_compile_options(${target} PRIVATE ${sanitizers} -g -O1 -fno-omit-frame-pointer)
    target_link_options(${target} PRIVATE ${sanitizers})
  elseif(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    # Loading the system's libstdc++ first would break a conda environment that needs its own.
    target_link_options(${target} PRIVATE -static-libstdc++ -Wl,--exclude-libs,ALL -Wl,--as-needed)
  endif()
endforeach()

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # As JDK 17 unloads a library, it logs a name that dlclose has just freed.
  target_link_options(packcall_launcher PRIVATE -Wl,-z,nodelete)
endif()

include(CheckIPOSupported)
check_ipo_supported(RESULT has_ipo)
if(has_ipo AND NOT PACKCALL_SANITIZE)
  # Lets the codec inline into the call path. The barrier must stay a function of its own.
  set_property(TARGET _native PROPERTY INTERPROCEDURAL_OPTIMIZATION ON)
  set_source_files_properties(platform/unwind_barrier.cpp PROPERTIES COMPILE_OPTIONS -fno-lto)
endif()

install(TARGETS packcall_launcher _native LIBRARY DESTINATION packcall)
install(FILES ${PACKCALL_JAR} DESTINATION packcall)
