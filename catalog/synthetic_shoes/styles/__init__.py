"""The builder and the parameter ranges of each shoe style."""

from collections.abc import Callable
from dataclasses import dataclass

from catalog.synthetic_shoes.parts import ShoeDrawing
from catalog.synthetic_shoes.shoe import Shoe
from catalog.synthetic_shoes.styles import boots, casual, dress, sandals, sport

DRESS_COLORS = "black red beige navy pink burgundy white gold silver green purple blue yellow"
BRIGHT_COLORS = "white red blue yellow green pink orange teal purple navy black grey"
EARTH_COLORS = "black brown tan burgundy navy olive grey beige"
HIGH_HEELS = "stiletto:10 stiletto:8.5 stiletto:5.5 block:8 block:6 cone:7.5"
LOW_HEELS = "flat:1.5 flat:2"


@dataclass(frozen=True)
class ShoeStyle:
    """Choices are separated by spaces (commas for ornaments); a heel is `shape:centimeters`."""

    build: Callable[[Shoe], ShoeDrawing]
    category: str
    price: int
    colors: str
    materials: str = "leather suede"
    heels: str = "flat:0.5"
    toes: str = "round"
    ornaments: str = "plain"
    straps: tuple[int, ...] = (0,)
    shafts: tuple[float, ...] = (0,)
    platforms: tuple[float, ...] = (0,)


DRESS_MATERIALS = "leather suede patent"
DRESS_TOES = "pointed almond pointed round"

# fmt: off
STYLES = {
    "pump": ShoeStyle(dress.build_pump, "Heels", 110, DRESS_COLORS, DRESS_MATERIALS,
        f"{HIGH_HEELS} wedge:7", DRESS_TOES, "plain,plain,bow,toe cap,studs,flower",
        straps=(0, 0, 1)),
    "sneaker": ShoeStyle(sport.build_sneaker, "Sneakers", 85, f"white white {BRIGHT_COLORS}",
        ornaments="plain,side flash", straps=(0, 0, 0, 3), platforms=(0, 0, 0.8)),
    "ankle boot": ShoeStyle(boots.build_ankle_boot, "Boots", 140, f"red white {EARTH_COLORS}",
        DRESS_MATERIALS, f"{HIGH_HEELS} flat:2.5", "pointed almond square", "plain,plain,studs",
        straps=(0, 0, 1), shafts=(13, 15, 17)),
    "heeled sandal": ShoeStyle(sandals.build_heeled_sandal, "Sandals", 95, DRESS_COLORS,
        DRESS_MATERIALS, HIGH_HEELS, "open", "plain,plain,bow,flower", straps=(1, 2, 3, 4)),
    "oxford": ShoeStyle(casual.build_oxford, "Lace-ups", 150, EARTH_COLORS, DRESS_MATERIALS,
        LOW_HEELS, "round almond square", "plain,broguing,two-tone"),
    "knee boot": ShoeStyle(boots.build_tall_boot, "Boots", 210, f"red {EARTH_COLORS}",
        DRESS_MATERIALS, "flat:2.5 flat:2 block:7 stiletto:9", "almond pointed round",
        "plain,plain,cuff", straps=(0, 1, 2), shafts=(34, 37, 40)),
    "ballet flat": ShoeStyle(dress.build_ballet_flat, "Flats", 65, DRESS_COLORS, DRESS_MATERIALS,
        "flat:0.6", DRESS_TOES, "bow,toe cap,polka dots,flower,buckle,plain"),
    "running shoe": ShoeStyle(sport.build_runner, "Sneakers", 115, BRIGHT_COLORS, "mesh",
        "flat:1.2 flat:1.6", ornaments="plain,side flash"),
    "slide": ShoeStyle(sandals.build_slide, "Sandals", 45, f"tan brown {BRIGHT_COLORS}",
        "leather rubber", toes="open", straps=(1, 2)),
    "chelsea boot": ShoeStyle(boots.build_chelsea, "Boots", 155, EARTH_COLORS,
        heels="flat:2 flat:2.5 block:4.5", toes="round almond", shafts=(13, 14.5)),
    "loafer": ShoeStyle(casual.build_loafer, "Loafers", 120, f"green red {EARTH_COLORS}",
        DRESS_MATERIALS, f"{LOW_HEELS} block:4", "round almond square", "plain,tassels,buckle"),
    "espadrille": ShoeStyle(sandals.build_espadrille, "Sandals", 75, BRIGHT_COLORS, "canvas",
        "wedge:5 wedge:7.5", "open", "plain,stripes,polka dots,bow", straps=(1,),
        platforms=(0.5, 1.5)),
    "high-top": ShoeStyle(sport.build_high_top, "Sneakers", 70, BRIGHT_COLORS, "canvas",
        shafts=(12, 13.5), ornaments="plain,patch,polka dots", platforms=(0, 0, 0.8)),
    "slingback": ShoeStyle(dress.build_slingback, "Heels", 105, DRESS_COLORS, DRESS_MATERIALS,
        HIGH_HEELS, "pointed almond", "plain,toe cap,bow", straps=(1,)),
    "hiking boot": ShoeStyle(boots.build_lace_up_boot, "Boots", 145,
        "tan brown olive grey beige navy", heels="flat:1.5", shafts=(13, 14.5)),
    "flip-flop": ShoeStyle(sandals.build_flip_flop, "Sandals", 22, BRIGHT_COLORS, "rubber",
        "flat:0.3 flat:1.5", "open", "plain,plain,flower", straps=(1,)),
    "cowboy boot": ShoeStyle(boots.build_cowboy_boot, "Boots", 230,
        "tan brown black burgundy red white", heels="cone:4 cone:5", toes="pointed square",
        shafts=(23, 27)),
    "mary jane": ShoeStyle(dress.build_mary_jane, "Heels", 90, DRESS_COLORS, DRESS_MATERIALS,
        "block:4 block:6.5 cone:6", "round square", "plain,plain,toe cap", straps=(1, 2)),
    "slip-on": ShoeStyle(casual.build_slip_on, "Sneakers", 55, BRIGHT_COLORS, "canvas",
        ornaments="plain,stripes,polka dots"),
    "rain boot": ShoeStyle(boots.build_rain_boot, "Boots", 70,
        "yellow red green navy pink olive black", "rubber", "flat:1.5",
        ornaments="plain,plain,polka dots,stripes", straps=(0, 1), shafts=(20, 28)),
    "mule": ShoeStyle(dress.build_mule, "Heels", 95, DRESS_COLORS, DRESS_MATERIALS,
        "block:5 block:7 stiletto:7 cone:5", "pointed almond square", "plain,buckle,studs,pompom"),
    "combat boot": ShoeStyle(boots.build_lace_up_boot, "Boots", 165,
        "black burgundy white olive brown", "leather patent", "flat:1.5 flat:2.5",
        shafts=(18, 21, 25)),
    "boat shoe": ShoeStyle(casual.build_boat_shoe, "Loafers", 90,
        "tan brown navy red grey blue green"),
    "gladiator sandal": ShoeStyle(sandals.build_gladiator, "Sandals", 70,
        "tan brown black gold silver", "leather", toes="open", ornaments="plain,studs", straps=(6,),
        shafts=(13, 16, 22)),
    "snow boot": ShoeStyle(boots.build_snow_boot, "Boots", 135, "tan beige grey brown pink black",
        "suede", shafts=(16, 20, 25)),
    "clog": ShoeStyle(sandals.build_clog, "Flats", 85, f"red yellow green {EARTH_COLORS}",
        DRESS_MATERIALS, "wedge:2 wedge:3.5", ornaments="plain,plain,polka dots"),
    "monk shoe": ShoeStyle(casual.build_monk, "Loafers", 170, EARTH_COLORS, heels=LOW_HEELS,
        toes="almond square", straps=(1, 2)),
    "slipper": ShoeStyle(casual.build_slipper, "Flats", 42, "tan grey pink navy burgundy beige",
        "suede", "flat:0.2", ornaments="plain,pompom,bow"),
}
# fmt: on
