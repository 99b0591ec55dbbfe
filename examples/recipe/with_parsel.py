import json

from parsel import Selector


def steps(items):
    for item in items:
        yield from steps(item["itemListElement"]) if "itemListElement" in item else [item["text"]]


def extract(page):
    scripts = map(json.loads, Selector(page).css("script[type='application/ld+json']::text").getall())
    recipe = next(item for script in scripts for item in script.get("@graph", [script]) if "Recipe" in item["@type"])
    rating = recipe.get("aggregateRating", {}).get("ratingValue")
    return {
        "recipe": {
            "name": recipe["name"],
            "serves": int(recipe["recipeYield"]),
            "time": recipe["totalTime"],
            "ingredient": recipe["recipeIngredient"],
            "step": list(steps(recipe["recipeInstructions"])),
            "rating": rating and float(rating),
        }
    }
