package bench;

/** The five-field record that crosses; work.Order is its Python twin. */
public record Order(long id, String item, double price, long quantity, boolean paid) {}
