package example;

import example.Keywords.Keyword;
import java.util.List;
import org.packcall.CallTimeoutException;
import org.packcall.PythonException;
import org.packcall.WorkerDiedException;
import org.springframework.http.HttpStatus;
import org.springframework.http.ProblemDetail;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** Uses the Python-backed bean like any other. */
@RestController
class KeywordController {
  private final Keywords keywords;

  KeywordController(Keywords keywords) {
    this.keywords = keywords;
  }

  @PostMapping(path = "/keywords", consumes = "text/plain")
  List<Keyword> find(@RequestBody String text, @RequestParam(defaultValue = "5") int limit) {
    return keywords.mostFrequent(text, limit);
  }

  @ExceptionHandler
  ProblemDetail badRequest(PythonException error) {
    if (!error.pythonType().equals("ValueError")) {
      throw error;
    }
    return ProblemDetail.forStatusAndDetail(HttpStatus.BAD_REQUEST, error.pythonMessage());
  }

  @ExceptionHandler({CallTimeoutException.class, WorkerDiedException.class})
  ProblemDetail unavailable() {
    return ProblemDetail.forStatusAndDetail(
        HttpStatus.SERVICE_UNAVAILABLE, "Python did not answer; try again.");
  }
}
