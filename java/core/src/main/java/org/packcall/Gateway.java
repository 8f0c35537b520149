package org.packcall;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import org.packcall.internal.gateway.Entrances;
import org.packcall.internal.gateway.Listener;

/**
 * Lets Python programs on this machine reach a running service, by {@code packcall.connect}. It
 * loads no Python, and is safe from any thread.
 *
 * <p>A client reaches what is registered or exported here, and what that returns. Its handles and
 * its names go when it does.
 */
public final class Gateway implements AutoCloseable {
  private final Listener listener;

  private Gateway(Listener listener) {
    this.listener = listener;
  }

  /**
   * Opens a Unix socket that only this user can connect to.
   *
   * @param socket its path, where nothing but an abandoned socket may be
   * @return the gateway, which listens until it is closed
   * @throws PackedException if the socket cannot be made
   */
  public static Gateway listen(Path socket) {
    Listener listener = new Listener(Objects.requireNonNull(socket, "socket"));
    listener.timeoutNanos = Entrances.DEFAULT_TIMEOUT_NANOS;
    listener.start();
    return new Gateway(listener);
  }

  /** {@return this, after letting clients load any class, and so do all that the service can} */
  public Gateway allowClasses() {
    listener.allowsClasses = true;
    return this;
  }

  /**
   * Sets the deadline of the calls to clients that have none of their own.
   *
   * @param timeout by default, a minute
   * @return this
   */
  public Gateway timeout(Duration timeout) {
    listener.timeoutNanos = Python.positiveNanos(timeout, "timeout");
    return this;
  }

  /**
   * Offers a function to every client.
   *
   * @param name its full name
   * @param function the function
   * @throws IllegalArgumentException if the name is taken
   */
  public void register(String name, Function.Callback function) {
    register(name, function, false);
  }

  /**
   * Offers a function to every client.
   *
   * @param name its full name
   * @param function the function
   * @param override whether to replace a function of that name, rather than throw
   */
  public void register(String name, Function.Callback function, boolean override) {
    listener.offers.register(name, Objects.requireNonNull(function, "function"), override);
  }

  /**
   * Offers an object, whose public methods every client may call.
   *
   * @param name what a client gives to {@code exported}
   * @param object the object
   * @throws IllegalArgumentException if the name is taken
   */
  public void export(String name, Object object) {
    listener.offers.export(name, Objects.requireNonNull(object, "object"));
  }

  /**
   * Looks up a function of the service's or of a connected client's.
   *
   * @param name its full name
   * @return the resident function, or null if there is none
   */
  public Function getFunction(String name) {
    return listener.offers.find(Objects.requireNonNull(name, "name"), null);
  }

  /**
   * Removes a function's name. A client that has looked it up keeps the function.
   *
   * @param name the full name
   * @return whether it was there
   */
  public boolean remove(String name) {
    return listener.offers.remove(name, null);
  }

  /** {@return the names of the functions, the clients' too, sorted} */
  public List<String> listNames() {
    return listener.offers.names(null);
  }

  /** Ends every client's connection, and removes the socket. It may be called again. */
  @Override
  public void close() {
    listener.close();
  }
}
