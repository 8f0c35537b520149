/**
 * A JUnit 5 extension for tests that call Python. Start at {@link org.packcall.junit.WithPython}.
 */
package org.packcall.junit;
