# Finds the JDK, and builds the wheel's copy of the jar with javac alone, so that `pip install`
# needs no Gradle. Sets JNI_HEADER_DIRS and PACKCALL_JAR.
find_program(JAVAC javac HINTS ENV JAVA_HOME PATH_SUFFIXES bin)
if(NOT JAVAC)
  message(FATAL_ERROR "Building packcall needs a JDK, version 17 or later, and javac was not found. "
                      "Install one (Debian: apt install default-jdk-headless), or set JAVA_HOME.")
endif()
get_filename_component(jdk "${JAVAC}" REALPATH)
get_filename_component(jdk "${jdk}/../.." ABSOLUTE)
if(NOT EXISTS "${jdk}/include/jni.h")
  # A version manager's shim: ask the JVM where it lives.
  execute_process(COMMAND "${JAVAC}" -J-XshowSettings:properties -version ERROR_VARIABLE settings OUTPUT_QUIET)
  string(REGEX MATCH "java\\.home = ([^\n]*)" found "${settings}")
  set(jdk "${CMAKE_MATCH_1}")
endif()
file(GLOB platform_header "${jdk}/include/*/jni_md.h")
if(NOT platform_header)
  message(FATAL_ERROR "${JAVAC} has no include/jni.h beside it. Set JAVA_HOME to a full JDK.")
endif()
get_filename_component(platform_dir "${platform_header}" DIRECTORY)
set(JNI_HEADER_DIRS "${jdk}/include" "${platform_dir}")

get_filename_component(root "${CMAKE_SOURCE_DIR}/.." ABSOLUTE)
set(PACKCALL_JAR "${CMAKE_BINARY_DIR}/packcall.jar")
set(classes "${CMAKE_BINARY_DIR}/classes")
file(GLOB_RECURSE java_sources CONFIGURE_DEPENDS "${root}/java/core/src/main/java/*.java")
file(WRITE "${CMAKE_BINARY_DIR}/MANIFEST.MF" "Implementation-Version: ${SKBUILD_PROJECT_VERSION}\n"
                                             "Premain-Class: org.packcall.internal.gateway.Entrances\n")
file(WRITE "${CMAKE_BINARY_DIR}/python-sources.version" "${SKBUILD_PROJECT_VERSION}")

# The jar carries what `pip install` needs, by the list that Gradle reads too. See OwnPackage.java.
file(STRINGS "${root}/java/core/python-sources.txt" patterns)
foreach(pattern IN LISTS patterns)
  string(REPLACE "**/" "" flat "${pattern}")
  set(files "${pattern}")
  if(NOT flat STREQUAL pattern)
    file(GLOB_RECURSE files RELATIVE "${root}" "${root}/${flat}")
  endif()
  foreach(file IN LISTS files)
    configure_file("${root}/${file}" "packcall-${SKBUILD_PROJECT_VERSION}/${file}" COPYONLY)
    list(APPEND carried "packcall-${SKBUILD_PROJECT_VERSION}/${file}")
  endforeach()
endforeach()
list(TRANSFORM carried PREPEND "${CMAKE_BINARY_DIR}/" OUTPUT_VARIABLE carried_copies)

add_custom_command(
  OUTPUT "${PACKCALL_JAR}"
  COMMAND "${CMAKE_COMMAND}" -E rm -rf "${classes}"
  # Inline string concatenation spares Python.start() the bootstrap of invokedynamic.
  COMMAND "${JAVAC}" --release 17 -encoding UTF-8 -g -XDstringConcat=inline -d "${classes}" ${java_sources}
  COMMAND "${CMAKE_COMMAND}" -E tar cf "${classes}/org/packcall/python-sources.zip" --format=zip ${carried}
  COMMAND "${CMAKE_COMMAND}" -E copy python-sources.version "${classes}/org/packcall"
  COMMAND "${CMAKE_COMMAND}" -E copy "${root}/LICENSE" "${classes}/META-INF/LICENSE"
  COMMAND "${jdk}/bin/jar" --create --no-compress --file "${PACKCALL_JAR}" --manifest MANIFEST.MF
          --module-version "${SKBUILD_PROJECT_VERSION}" -C "${classes}" .
  DEPENDS ${carried_copies}
  VERBATIM)
add_custom_target(jar ALL DEPENDS "${PACKCALL_JAR}")
