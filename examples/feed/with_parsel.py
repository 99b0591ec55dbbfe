from email.utils import parsedate_to_datetime

from parsel import Selector


def extract(page):
    posts = []
    for item in Selector(page, type="xml").xpath("//item"):
        body = Selector(item.xpath("description/text()").get(), type="html")
        posts.append(
            {
                "title": item.xpath("title/text()").get(),
                "published": parsedate_to_datetime(item.xpath("pubDate/text()").get()).date().isoformat(),
                "lead": body.xpath("normalize-space(//p)").get(),
                "image": body.xpath("//img/@src").getall(),
                "tag": [tag.strip() for tag in item.xpath("string(category)").get().split(",") if tag.strip()],
            }
        )
    return {"post": posts}
