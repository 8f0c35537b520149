cmake_minimum_required(VERSION 3.18)
project(packcall LANGUAGES CXX)

option(PACKCALL_WERROR "Treat compiler warnings as errors" OFF)
set(PACKCALL_SANITIZE "" CACHE STRING "The sanitizers to build with, such as address,undefined")
# tools/build_wheel.py sets these, to build for another Python than the one that runs.
set(PACKCALL_INCLUDES "" CACHE STRING "The folders with Python's and numpy's headers, and jni_md.h")
set(PACKCALL_LIBPYTHON "" CACHE FILEPATH "The library to link to, on Windows")
set(PACKCALL_SUFFIX "" CACHE STRING "The end of an extension's file name")

include(jar.cmake)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
find_package(Threads REQUIRED)

if(WIN32)
  set(system platform/windows)
else()
  set(system platform/posix)
  set(barrier ${system}/unwind_barrier.cpp)
endif()
file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_SOURCE_DIR}"
     *.cpp embed/*.cpp worker/*.cpp python/*.cpp platform/*.cpp ${system}/*.cpp)
list(REMOVE_ITEM sources embed/launcher.cpp ${barrier})

# Of the two libraries only the extension needs libpython, so the JVM can load the launcher first.
add_library(packcall_launcher MODULE embed/launcher.cpp ${system}/libraries.cpp)
set_target_properties(packcall_launcher PROPERTIES PREFIX lib)
if(PACKCALL_INCLUDES)
  add_library(_native MODULE ${sources} ${barrier})
  set_target_properties(_native PROPERTIES PREFIX "" SUFFIX "${PACKCALL_SUFFIX}")
  target_link_libraries(_native PRIVATE ${PACKCALL_LIBPYTHON})
  target_link_options(_native PRIVATE "$<$<PLATFORM_ID:Darwin>:SHELL:-undefined dynamic_lookup>")
  set(includes ${PACKCALL_INCLUDES})
else()
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module NumPy)
  Python_add_library(_native MODULE WITH_SOABI ${sources} ${barrier})
  set(includes ${Python_NumPy_INCLUDE_DIRS})
  if(WIN32 AND Python_SOABI MATCHES "^cp[0-9]+t")
    target_compile_definitions(_native PRIVATE Py_GIL_DISABLED=1)  # pyconfig.h serves both builds
  endif()
endif()

if(NOT MSVC)
  # See unwind_barrier.cpp: no destructor of ours may run when CPython ends a thread.
  set_source_files_properties(${sources} embed/launcher.cpp PROPERTIES COMPILE_OPTIONS -fno-exceptions)
endif()

foreach(target packcall_launcher _native)
  target_include_directories(${target} PRIVATE .)
  target_include_directories(${target} SYSTEM PRIVATE ${includes} ${JNI_HEADER_DIRS})
  target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  target_compile_definitions(${target} PRIVATE $<$<PLATFORM_ID:Windows>:NOMINMAX>)
  if(MSVC)
    # A JDK brings an older C++ runtime, which crashes on the newer kind of mutex.
    target_compile_definitions(${target} PRIVATE _DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR)
    target_compile_options(${target} PRIVATE /permissive- /utf-8 /wd5030)  # GCC's attributes
    continue()
  endif()
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic $<$<PLATFORM_ID:Linux>:-fno-plt>
                                           $<$<BOOL:${PACKCALL_WERROR}>:-Werror>)
  if(PACKCALL_SANITIZE)
    set(sanitizers -fsanitize=${PACKCALL_SANITIZE} -fno-sanitize-recover=undefined)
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

if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU"
   AND CMAKE_BUILD_TYPE STREQUAL "Release" AND NOT PACKCALL_SANITIZE)
  # Lets the codec inline into the call path. The barrier must stay a function of its own.
  target_compile_options(_native PRIVATE -flto)
  target_link_options(_native PRIVATE -flto=auto)
  set_source_files_properties(${barrier} PROPERTIES COMPILE_OPTIONS -fno-lto)
endif()

install(TARGETS packcall_launcher _native LIBRARY DESTINATION packcall)
install(FILES ${PACKCALL_JAR} DESTINATION packcall)
