import org.packcall.Python

data class Item(val itemName: String, val brand: String, val isSold: Boolean, val stock: Int? = 5)

interface Shop {
    fun sell(item: Item): Item

    fun sellAll(items: List<Item>): List<Item>

    fun sellTea(): Item = sell(Item("tea", "acme", false, null))
}

fun main(args: Array<String>) {
    val builder = Python.builder()
    (if (args[0] == "workers") builder.workers(1) else builder).start().use { py ->
        py.exec(
            """
            import dataclasses, pandas as pd
            @dataclasses.dataclass
            class Item: item_name: str; brand: str; is_sold: bool; stock: int | None
            def sell(item: Item): return dataclasses.replace(item, is_sold=True)
            def sell_all(df: pd.DataFrame): return df.assign(is_sold=True, stock=df.stock - 1)
            """.trimIndent(),
        )
        val shop = py.bind("__main__", Shop::class.java)
        println(shop.sellTea())
        println(shop.sellAll(listOf(Item("jam", "acme", false))))
    }
}
