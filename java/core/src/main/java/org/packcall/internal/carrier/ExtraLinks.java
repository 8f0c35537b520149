package org.packcall.internal.carrier;

import static org.packcall.internal.Access.API;

import java.util.Map;
import java.util.concurrent.BlockingDeque;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingDeque;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.packcall.TVMValue;
import org.packcall.internal.Failures;
import org.packcall.internal.core.Call;
import org.packcall.internal.core.Counted;
import org.packcall.internal.core.Remote;
import org.packcall.internal.util.Deadline;
import org.packcall.internal.util.Threads;

/** The links that Python opens, each with a thread, as Java's calls come to need them. */
public final class ExtraLinks {
  private static final int MAX_CALLS = 256;

  private final LinkedPeer peer;
  private final BlockingDeque<Link> idle = new LinkedBlockingDeque<>();
  private final Map<Long, Link> ofStreams = new ConcurrentHashMap<>();

  /** How many more links Python may be asked for. A client opens one unasked. */
  private final Semaphore unopened = new Semaphore(MAX_CALLS - 1);

  ExtraLinks(LinkedPeer peer) {
    this.peer = peer;
  }

  public void add(Link link) {
    idle.push(link);
  }

  /** On a link of its own, whose thread borrows a {@code loan} of context variables if given. */
  public void exchange(Call call, Deadline deadline, TVMValue loan) {
    Counted target = call.function == null ? null : API.claim(call.function).target;
    Remote stream = target instanceof Remote remote && remote.isStream() ? remote : null;
    Link kept = stream == null ? null : ofStreams.remove(stream.id);
    Link link = kept != null ? kept : takeLink(deadline);
    Tenure tenure = new Tenure();
    Conversation conversation = new Conversation(peer, link, tenure);
    boolean keepsLoan = loan != null;
    try {
      if (loan != null) {
        peer.callbackScope().builtin("call_method", loan, "enter");
      }
      conversation.endBy(deadline);
      conversation.exchange(call);
      if (loan != null) {
        conversation.endWhenever();
        peer.callbackScope().builtin("call_method", loan, "leave");
        keepsLoan = false;
      }
    } finally {
      conversation.innermost[0] = conversation.outer; // its close(), which takes no stack
      boolean isSound = tenure.sequel == null && !keepsLoan && !conversation.isOutOfStep();
      if (!(isSound && stream != null && keep(link, stream))) {
        giveBack(link, conversation, tenure.sequel, keepsLoan);
      }
    }
  }

  /** Between items, a generator may hold what is its thread's. */
  private boolean keep(Link link, Remote stream) {
    if (ofStreams.size() >= MAX_CALLS / 2 || !stream.tryRetain()) {
      return false;
    }
    try {
      ofStreams.put(stream.id, link);
    } finally {
      stream.release();
    }
    return true;
  }

  void streamEnded(Remote stream) {
    Link link = ofStreams.remove(stream.id);
    if (link != null) {
      idle.push(link);
    }
  }

  private Link takeLink(Deadline deadline) {
    Link link = idle.poll();
    for (boolean hasAsked = false; link == null; ) {
      if (peer.isGone()) {
        throw peer.obituary();
      } else if (deadline.hasPassed()) {
        throw Failures.timedOut(
            deadline.timeoutNanos(), true, "it never started, as Python took no more calls");
      } else if (!hasAsked && peer.control != null && unopened.tryAcquire()) {
        hasAsked = true;
        Threads.background(this::askForLink);
      }
      try {
        link = idle.poll(10, TimeUnit.MILLISECONDS);
        hasAsked &= peer.controlIsBusy(); // if not, another caller has taken that link
      } catch (InterruptedException interrupt) {
        Thread.currentThread().interrupt();
        throw Failures.interrupted();
      }
    }
    return link;
  }

  private void askForLink() {
    if (peer.control("open_link") == null) {
      unopened.release();
    }
  }

  private void giveBack(Link link, Conversation ended, Runnable sequel, boolean isSpoilt) {
    if (sequel != null) {
      Threads.background(
          () -> {
            sequel.run();
            giveBack(link, ended, null, isSpoilt);
          });
    } else if (isSpoilt || ended.isOutOfStep()) {
      peer.afterLoss(link);
      unopened.release();
    } else {
      idle.push(link);
    }
  }
}
