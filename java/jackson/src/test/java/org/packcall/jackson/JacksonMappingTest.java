package org.packcall.jackson;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.packcall.Function;
import org.packcall.Python;

class JacksonMappingTest {
  private static final ObjectMapper MAPPER = new ObjectMapper();

  public static final class Account {
    @JsonProperty("id")
    public long accountNumber = 7;

    @JsonIgnore public String password = "secret";
    public String displayName = "Ada";
    public List<Login> recentLogins = List.of(new Login("oslo", "token"));
  }

  record Login(@JsonProperty("fromCity") String place, @JsonIgnore String token) {}

  interface Accounts {
    List<Account> shout(List<Account> accounts);
  }

  @BeforeAll
  static void install() {
    JacksonMapping.install(MAPPER);
  }

  @AfterAll
  static void uninstall() {
    JacksonMapping.uninstall();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void theMappersRulesHold(boolean onAWorker) throws Exception {
    try (Python py = (onAWorker ? Python.builder().workers(1) : Python.builder()).start()) {
      py.exec(
          """
          import dataclasses, numpy as np, pandas as pd
          @dataclasses.dataclass
          class Account: id: int; display_name: str; recent_logins: list[dict]
          def same(account: Account): return account
          def keys(account: dict): return sorted(account)
          def shout(df: pd.DataFrame):
              assert sorted(df) == ["display_name", "id", "recent_logins"], list(df)
              return df.assign(display_name=df.display_name.str.upper())
          """);
      Function repr = py.function("builtins", "repr");
      JsonNode tree = MAPPER.readTree("{\"a\": [1, 2.5, null]}");
      assertEquals("{'a': [1, 2.5, None]}", repr.call(tree).asString());
      assertEquals(
          "{\"a_b\":[1,2]}", py.eval("{'a_b': np.array([1, 2])}").as(JsonNode.class).toString());
      assertEquals("{'fromCity': 'oslo'}", repr.call(new Login("oslo", "token")).asString());
      assertEquals(
          List.of("displayName", "id", "recentLogins"),
          py.function("__main__", "keys").call(new Account()).asList());

      Account given = new Account();
      given.accountNumber = 8;
      given.displayName = "Bo";
      Account back = py.function("__main__", "same").call(given).as(Account.class);
      assertEquals(MAPPER.valueToTree(given), MAPPER.<JsonNode>valueToTree(back));
      Account row = py.bind("__main__", Accounts.class).shout(List.of(given)).get(0);
      assertEquals(
          List.of(8L, "BO", List.of(new Login("oslo", null))),
          List.of(row.accountNumber, row.displayName, row.recentLogins));

      String refusal =
          assertThrows(
                  IllegalArgumentException.class, () -> py.eval("{'ids': 1}").as(Account.class))
              .getMessage();
      assertTrue(refusal.contains("\"ids\""), refusal);
    }
  }
}
