"""Runs the conformance suite in a JVM that Python starts: HOST ENTRY... of the class path."""

import os
import sys

import packcall

host, *entries = sys.argv[1:]
options = [f"-Dpackcall.host={host}", "-Dpackcall.tests=" + os.getenv("TESTS", ".*Conformance")]
if host == "spawned":
    with packcall.spawn_jvm(entries, options) as jvm:
        passed = jvm.java_class("org.packcall.Hosts").runApart()
else:
    packcall.start_jvm(entries, options)
    passed = packcall.java_class("org.packcall.Hosts").runConformance()
sys.exit(0 if passed else 1)
