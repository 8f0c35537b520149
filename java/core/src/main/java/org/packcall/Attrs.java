package org.packcall;

/** The base type of operators' attributes; {@code packcall.Attrs} in Python. */
@TypeKey("packcall.Attrs")
public interface Attrs {}
