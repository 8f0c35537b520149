package bench;

import java.net.InetAddress;
import java.util.function.LongBinaryOperator;
import py4j.ClientServer;
import py4j.Py4JJavaServer;

/** Py4J in its pinned-thread mode, in which a Java thread keeps its connection. */
final class Py4JBridge implements Bridge {
  private static final PythonSide PYTHON = start();

  private static PythonSide start() {
    Py4JJavaServer server =
        new ClientServer.ClientServerBuilder().javaPort(0).build().getJavaServer();
    int port = ChildPython.serve("py4j_host", Integer.toString(server.getListeningPort()));
    var gateway = server.getGateway();
    gateway.resetCallbackClient(InetAddress.getLoopbackAddress(), port);
    Class<?>[] interfaces = {PythonSide.class};
    return (PythonSide) gateway.getCallbackClient().getPythonServerEntryPoint(gateway, interfaces);
  }

  @Override
  public LongBinaryOperator add(String form) {
    return PYTHON.add();
  }

  @Override
  public Call function(String module, String name, Class<?> result) {
    return Bridge.ofOneArgument(PYTHON.function(module, name));
  }
}
