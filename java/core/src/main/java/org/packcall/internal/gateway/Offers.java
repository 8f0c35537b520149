package org.packcall.internal.gateway;

import static org.packcall.internal.Access.API;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.packcall.Function;
import org.packcall.internal.core.Scope;

/** A gateway's names: the service's functions and objects, and what its clients have registered. */
public final class Offers {
  /** {@code owner} is null for the service's own. */
  private record Entry(Function function, Client owner) {}

  private final Map<String, Entry> functions = new HashMap<>();
  private final Map<String, Object> objects = new HashMap<>();

  public void register(String name, Function.Callback callback, boolean override) {
    Function function = API.localFunction(callback, Scope.LOCAL, false);
    String refusal = add(name, function, null, override);
    if (refusal != null) {
      throw new IllegalArgumentException(refusal);
    }
  }

  /** Returns why not, or null. A client can replace only what it has registered itself. */
  synchronized String add(String name, Function function, Client owner, boolean override) {
    Entry taken = functions.get(name);
    if (Objects.requireNonNull(name, "name").isEmpty()) {
      return "a function's name must not be empty";
    } else if (taken != null && owner != null && taken.owner != owner) {
      return "'" + name + "' belongs to the service or to another client; choose another name";
    } else if (taken != null && !override) {
      return "a function is already registered as '" + name + "'; pass override to replace it";
    } else if (owner == null || !owner.isGone()) {
      functions.put(name, new Entry(API.unowned(function, name, true), owner));
    }
    return null;
  }

  /** The service, which asks as null, sees every function; a client none of another's. */
  public synchronized Function find(String name, Client asker) {
    Entry entry = functions.get(name);
    boolean isSeen =
        entry != null && (asker == null || entry.owner == null || entry.owner == asker);
    return isSeen ? entry.function : null;
  }

  public synchronized List<String> names(Client asker) {
    return functions.keySet().stream().filter(name -> find(name, asker) != null).sorted().toList();
  }

  public synchronized boolean remove(String name, Client asker) {
    Entry entry = functions.get(name);
    return entry != null
        && (asker == null || entry.owner == asker)
        && functions.remove(name, entry);
  }

  synchronized void forget(Client gone) {
    functions.values().removeIf(entry -> entry.owner == gone);
  }

  public synchronized void export(String name, Object object) {
    if (objects.putIfAbsent(Objects.requireNonNull(name, "name"), object) != null) {
      throw new IllegalArgumentException(
          "an object is already exported as '" + name + "'; choose another name");
    }
  }

  synchronized Object exported(String name) {
    return objects.get(name);
  }

  synchronized List<String> exportedNames() {
    return objects.keySet().stream().sorted().toList();
  }
}
