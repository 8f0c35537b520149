package example;

import java.time.Duration;
import org.packcall.Python;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;

/** A service that finds keywords with Python. */
@SpringBootApplication
public class Application {
  /** Starts the service. */
  public static void main(String[] args) {
    SpringApplication.run(Application.class, args);
  }

  /** Spring closes it, and so ends the workers, when the application stops. */
  @Bean
  Python python(
      @Value("${python.workers}") int workers, @Value("${python.timeout}") Duration timeout) {
    Python.Builder builder = Python.builder().resources("python").timeout(timeout);
    return (workers == 0 ? builder : builder.workers(workers)).start();
  }

  /** A function that the module lacks stops the application here, not at the first request. */
  @Bean
  Keywords keywords(Python python) {
    return python.bind("keywords", Keywords.class);
  }
}
