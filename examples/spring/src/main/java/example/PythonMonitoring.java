package example;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.util.function.ToDoubleFunction;
import org.packcall.Health;
import org.packcall.Python;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.boot.health.contributor.Status;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Shows {@link Python#health} in Actuator. It is read on demand, and adds nothing to a call. */
@Configuration(proxyBeanMethods = false)
class PythonMonitoring {
  @Bean
  HealthIndicator pythonHealthIndicator(Python python) {
    return () -> {
      Health health = python.health();
      Status status = health.isReady() ? Status.UP : Status.DOWN;
      return org.springframework.boot.health.contributor.Health.status(status)
          .withDetail("workers", health.workers())
          .withDetail("ready", health.readyWorkers())
          .withDetail("pids", health.pids())
          .build();
    };
  }

  @Bean
  MeterBinder pythonMetrics(Python python) {
    return registry -> {
      gauge(registry, "packcall.workers.ready", python, Health::readyWorkers);
      gauge(registry, "packcall.calls.queued", python, Health::queued);
      counter(registry, "packcall.calls", python, Health::calls);
      counter(registry, "packcall.calls.timeouts", python, Health::timeouts);
      counter(registry, "packcall.calls.rejected", python, Health::rejected);
      counter(registry, "packcall.workers.deaths", python, Health::deaths);
      counter(registry, "packcall.workers.restarts", python, Health::restarts);
    };
  }

  private static void gauge(
      MeterRegistry registry, String name, Python python, ToDoubleFunction<Health> read) {
    Gauge.builder(name, python, py -> read.applyAsDouble(py.health())).register(registry);
  }

  private static void counter(
      MeterRegistry registry, String name, Python python, ToDoubleFunction<Health> read) {
    FunctionCounter.builder(name, python, py -> read.applyAsDouble(py.health())).register(registry);
  }
}
