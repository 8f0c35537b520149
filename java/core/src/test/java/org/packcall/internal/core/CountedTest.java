package org.packcall.internal.core;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import org.junit.jupiter.api.Test;

class CountedTest {
  private final Resource resource = new Resource();

  @Test
  void theLastHolderFrees() {
    resource.retain();
    resource.release();
    assertEquals(0, resource.freed);
    resource.release();
    assertEquals(1, resource.freed);
  }

  @Test
  void aCountBelowZeroThrows() {
    resource.release();
    assertThrows(IllegalStateException.class, resource::release);
    assertEquals(1, resource.freed);
  }

  @Test
  void whatHasBeenFreedCannotBeHeldAgain() {
    resource.release();
    assertFalse(resource.tryRetain());
    assertThrows(IllegalStateException.class, resource::retain);
  }
}
