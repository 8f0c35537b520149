package org.packcall.internal.core;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.packcall.Python;
import org.packcall.TVMValue;

/** The handles of one {@link Python} object, and the way to its interpreter. */
public final class Scope {
  private static final List<Scope> OPEN = new CopyOnWriteArrayList<>();

  /** For handles that need no interpreter. It is never closed. */
  public static final Scope LOCAL = new Scope(null, null, 0);

  public final Transport transport;
  public final Interpreters interpreters;

  /** The default deadline of a call; 0 for none. */
  public final long timeoutNanos;

  /**
   * Tells Python whose names and settings to undo on close. It is random, since a counter would
   * give the same numbers in each copy of the jar.
   */
  public final long id = ThreadLocalRandom.current().nextLong();

  /** Gives what {@code packcall.context()} shows to a call; null for nothing. */
  public Supplier<? extends Map<String, String>> context;

  /** What lasts until it is closed, even if the program keeps only a function of it. */
  public final Set<Object> served = ConcurrentHashMap.newKeySet();

  /**
   * Whether Java's objects reach Python as proxies that give plain values, in every host. So it is
   * for what {@code java_class} returns, and for the callbacks that it is given.
   */
  public final boolean isPlain;

  private volatile Scope plainTwin;
  private Claim first;
  private int ownedCount;
  private volatile boolean closed;

  public Scope(Transport transport, Interpreters interpreters, long timeoutNanos) {
    this(transport, interpreters, timeoutNanos, false);
  }

  private Scope(Transport transport, Interpreters interpreters, long timeoutNanos, boolean plain) {
    this.isPlain = plain;
    this.transport = transport;
    this.interpreters = interpreters;
    this.timeoutNanos = timeoutNanos;
    OPEN.add(this);
  }

  /** Its twin that {@link #isPlain}, which is closed with it. */
  Scope plain() {
    return plainTwin != null ? plainTwin : makePlainTwin();
  }

  private synchronized Scope makePlainTwin() {
    checkOpen();
    if (plainTwin == null) {
      Scope twin = new Scope(transport, interpreters, timeoutNanos, true);
      twin.context = context;
      plainTwin = twin;
    }
    return plainTwin;
  }

  public static Stream<Scope> allOpen() {
    return OPEN.stream();
  }

  /** Calls a built-in packed function, with no deadline. A handle that it returns is owned. */
  public TVMValue builtin(String name, Object... args) {
    return Call.named(this, name, 0, args).finishValue();
  }

  /** As {@link #builtin}, for one that runs the user's code. */
  public TVMValue timed(String name, Object... args) {
    return Call.forUser(this, name, timeoutNanos, args).finishValue();
  }

  synchronized boolean link(Claim claim) {
    if (closed) {
      return false;
    }
    claim.next = first;
    if (first != null) {
      first.previous = claim;
    }
    first = claim;
    ownedCount += claim.owned ? 1 : 0;
    return true;
  }

  /** False if the claim has ended already. */
  synchronized boolean unlink(Claim claim) {
    if (claim.released) {
      return false;
    }
    claim.released = true;
    if (claim.previous == null) {
      first = claim.next;
    } else {
      claim.previous.next = claim.next;
    }
    if (claim.next != null) {
      claim.next.previous = claim.previous;
    }
    claim.previous = null;
    claim.next = null;
    ownedCount -= claim.owned ? 1 : 0;
    return true;
  }

  public synchronized int ownedCount() {
    return ownedCount;
  }

  private synchronized List<Claim> claims() {
    List<Claim> claims = new ArrayList<>();
    for (Claim claim = first; claim != null; claim = claim.next) {
      claims.add(claim);
    }
    return claims;
  }

  /** Ends the claims whose holders have been collected, ahead of the housekeeper. */
  void releaseCollected() {
    claims().stream().filter(claim -> claim.refersTo(null)).forEach(Claim::dropped);
  }

  public List<String> ownedSites() {
    return claims().stream().filter(claim -> claim.owned).map(Claim::describe).toList();
  }

  public boolean isClosed() {
    return closed;
  }

  public void checkOpen() {
    if (closed) {
      throw new IllegalStateException("this Python has been closed; start another");
    }
  }

  public void close() {
    closed = true;
    OPEN.remove(this);
    claims().forEach(Claim::release);
    if (plainTwin != null) {
      plainTwin.close();
    }
  }
}
