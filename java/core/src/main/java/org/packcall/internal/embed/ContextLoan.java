package org.packcall.internal.embed;

import org.packcall.TVMValue;
import org.packcall.internal.core.Call;
import org.packcall.internal.core.Relay;
import org.packcall.internal.core.Scope;
import org.packcall.internal.util.Threads;

/**
 * The legs of a call that goes to a helper from a thread which is itself in Python. The helper
 * borrows that thread's context variables, and learns whether it has blocked the event loop.
 */
final class ContextLoan implements Relay.Legs {
  private final Relay.Legs plain;
  private final Scope root;
  private final Thread lender = Thread.currentThread();
  private TVMValue loan;

  ContextLoan(Relay.Legs plain, Scope root) {
    this.plain = plain;
    this.root = root;
  }

  @Override
  public void depart(Call call) {
    Relay.runHere(() -> loan = root.builtin("lend_context"));
    try {
      plain.depart(call);
    } catch (RuntimeException | Error failure) {
      loan.release();
      throw failure;
    }
  }

  @Override
  public int cross(Call call) {
    step("enter");
    try {
      return plain.cross(call);
    } finally {
      Thread.interrupted(); // it was meant for the call
      step("leave");
    }
  }

  @Override
  public void arrive(Call call, int outcome) {
    try {
      plain.arrive(call, outcome);
      if (Thread.currentThread() == lender) {
        step("settle");
      }
    } finally {
      loan.release();
    }
  }

  private void step(String method) {
    try {
      Relay.runHere(() -> root.builtin("call_method", loan, method));
    } catch (RuntimeException cancelledOrExited) {
      Threads.log(System.Logger.Level.DEBUG, "a context was not lent", cancelledOrExited);
    }
  }
}
