"""Runs the conformance suite in a JVM that Python hosts. The arguments are its class path."""

import sys

import jpype

import packcall

packcall.start_jvm(classpath=sys.argv[1:])
sys.exit(0 if jpype.JClass("org.packcall.Hosts").runConformance() else 1)
