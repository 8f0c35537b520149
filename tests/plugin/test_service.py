"""The fixture that runs a Java program in a JVM of its own."""

import re
from pathlib import Path

import pytest

SERVER = """
import com.sun.net.httpserver.HttpServer;
import java.net.*;
import org.packcall.Function;

public class Server {
  public static void main(String[] args) throws Exception {
    if (args.length > 0) throw new IllegalStateException("bad flag " + args[0]);
    Function.register("app.price", a -> 1);
    Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("tidied")));
    var server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext("/", exchange -> {
      String item = exchange.getRequestURI().getPath().substring(1);
      System.err.println("asked for " + item);
      if (item.equals("exit")) System.exit(7);
      exchange.sendResponseHeaders(200, 0);
      try (exchange; var price = Function.require("app.price").call(item)) {
        exchange.getResponseBody().write(price.toString().getBytes());
      }
    });
    server.start();
    System.out.println("listening on " + server.getAddress().getPort());
  }
}
"""
TESTS = r"""
import os, urllib.request, pytest

READY = r"listening on (\d+)\n"
ended = []

def get(service, item):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://localhost:{service.ready[1]}/{item}") as reply:
        return reply.read().decode()

@pytest.fixture(scope="module")
def shop(java_service):
    return java_service("Server.java", ready=READY)

def test_faked(shop, fakes):
    price = fakes.fake("app.price", returns=5)
    assert (get(shop, "tea"), price.args) == ("5", [("tea",)])

def test_restored(shop):
    assert get(shop, "jam") == "1"
    assert shop.wait_for("for (j.m)")[1] == "jam"
    assert shop.wait_for(int(shop.ready[1])) and shop.wait_for(lambda: get(shop, "x")) == "1"
    shop.wait_for("asked for x")  # or the line could arrive during the next test

def test_wrong(shop):
    assert get(shop, "milk") == "2"

def test_port_taken(shop, java_service):
    java_service("Server", ready=int(shop.ready[1]))

def test_exits(shop):
    get(shop, "exit")

def test_own(java_service):
    ended.append(java_service("Server.java", ready=READY))

def test_it_was_stopped_in_good_order():
    assert ended[0].output.endswith("tidied\n") and not os.path.exists(f"/proc/{ended[0].pid}")

def test_cannot_start(java_service):
    java_service("Server.java", "--odd", ready=READY)

def test_no_such_class(java_service):
    java_service("app.Absent", ready=READY)

def test_never_ready(java_service):
    java_service("Server.java", ready="never", timeout=0.1)
"""


@pytest.fixture(scope="module")
def output(shared_project):
    shared_project.write("Server.java", SERVER)
    shared_project.write("test_it.py", TESTS)
    return shared_project.pytest()


def report_of(output, name):
    return re.split(r"\n_+ test_|\n=+ ", output.partition(f"_ {name} _")[2])[0]


def test_fakes_readiness_and_stopping(output):
    passed = re.findall(r"PASSED test_it.py::test_(\w+)", output)
    assert passed == ["faked", "restored", "own", "it_was_stopped_in_good_order"], output


def test_a_failure_has_what_the_service_wrote_during_that_test(output):
    shown = report_of(output, "test_wrong").partition("Output of Server.java")[2]
    assert re.findall(r"asked for (\w+)", shown) == ["milk"]


@pytest.mark.parametrize(
    ("name", "told"),
    [
        ("test_exits", "exited with code 7"),
        ("test_port_taken", "is in use already"),
        ("test_cannot_start", "IllegalStateException: bad flag --odd"),
        ("test_no_such_class", "Could not find or load main class app.Absent"),
        ("test_never_ready", "'never' did not come about in 0.1 s"),
    ],
)
def test_a_failure_names_its_cause(output, name, told):
    assert told in report_of(output, name)


def test_no_jvm_is_left(output):
    assert (pids := re.findall(r"\(JVM (\d+)\)", output))
    assert not any(Path(f"/proc/{pid}").exists() for pid in pids)
