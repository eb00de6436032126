#include "import/vocabulary.h"

const struct role_headings role_headings[ROLE_COUNT] = {
    [ROLE_ID] =
        {" id productid sku productsku variantid variantsku itemid skuid itemsku sellersku productcode "
         "itemcode productnumber productno itemnumber itemno articlenumber articleno articleid "
         "articlecode ordernumber partnumber partno stockcode defaultcode internalreference "
         "artikelnummer artikelnr artnr produktnummer produktid internereferenz händlersku "
         "verkäufersku 商品id 商品编号 商品编码 货号 商品货号 产品编号 "
         "产品编码 商家编码 sku编码 卖家sku 内部参考 商品コード ",
         " code reference référence ref referencia referenz bestellnummer mpn 编号 编码 ",
         " ean ean13 gtin upc isbn barcode strichcode 条码 条形码 商品条码 product item "
         "article "},
    [ROLE_PRICE] =
        {" price regularprice variantprice retailprice sellingprice productprice itemprice newprice "
         "yourprice preis verkaufspreis regulärerpreis normalpreis vk vkpreis prix precio prezzo "
         "prijs preço cena pris 价格 售价 销售价 销售价格 常规售价 常规价格 "
         "商品价格 零售价 现价 価格 ",
         " unitprice listprice baseprice salesprice publicprice lstprice netprice grossprice pricenet "
         "pricegross pricetaxincluded pricetaxexcluded listenpreis einzelpreis stückpreis nettopreis "
         "bruttopreis preisnetto preisbrutto vknetto vkbrutto preiszzglmwst preisinklmwst 单价 "
         "销售单价 含税价 不含税价 ",
         " amount standardprice 原价 "},
    [ROLE_CURRENCY] =
        {" currency currencycode pricecurrency currencyiso währung waehrung devise moneda valuta "
         "币种 货币 通貨 ",
         " ccy curr cur ", ""},
    [ROLE_SALE_PRICE] =
        {" saleprice specialprice offerprice promoprice promotionprice promotionalprice discountprice "
         "discountedprice onlinesaleprice angebotspreis sonderangebotspreis aktionspreis sonderpreis "
         "prixpromo 促销价 促销价格 特价 活动价 活动价格 优惠价 折扣价 折后价 ",
         "", ""},
    [ROLE_SALE_START] =
        {" salestartsat salestart salestarts salestartdate salefrom salefromdate datesalepricestarts "
         "salepricestart salepricestartdate salepricedatesfrom specialfromdate specialpricefromdate "
         "promostart datumandemangebotspreisbeginnt angebotsbeginn aktionsbeginn aktionvon angebotvon "
         "促销开始日期 促销开始时间 活动开始日期 活动开始时间 ",
         " startsat start starts startdate fromdate datefrom validfrom gültigvon gültigab gueltigvon "
         "gueltigab startdatum 开始日期 开始时间 生效日期 ",
         ""},
    [ROLE_SALE_END] =
        {" saleendsat saleend saleends saleenddate saleto saleuntil datesalepriceends salepriceend "
         "salepriceenddate salepricedatesto specialtodate specialpricetodate promoend "
         "datumandemangebotspreisendet angebotsende aktionsende aktionbis angebotbis "
         "促销结束日期 促销截止日期 促销结束时间 活动结束日期 "
         "活动结束时间 ",
         " endsat end ends enddate todate dateto validto validuntil gültigbis gueltigbis enddatum "
         "结束日期 结束时间 截止日期 ",
         ""},
    [ROLE_SALE_PERIOD] = {" salepriceeffectivedate saleperiod sonderangebotszeitraum 促销价有效期 ", "", ""},
    [ROLE_SALE_SWITCH] =
        {" onsale isonsale saleactive saleenabled imangebot angebotaktiv aktionaktiv 是否促销 ", "", ""},
    [ROLE_FORMER_PRICE] =
        {" compareatprice variantcompareatprice pseudoprice strikethroughprice streichpreis "
         "pseudopreis vergleichspreis 划线价 原价 ",
         "", ""},
    [ROLE_SALE_NAME] = {" salename ", "", ""},
    [ROLE_PRICE_START] =
        {" pricestartsat pricestart pricestartdate pricevalidfrom priceeffectivedate priceeffectivefrom "
         "preisgültigab preisgueltigab 价格生效日期 价格生效时间 ",
         " validfrom effectivefrom effectivedate startsat gültigab gültigvon gueltigab gueltigvon "
         "生效日期 生效时间 ",
         ""},
    [ROLE_SCHEDULED_PRICE] = {" scheduledprice ", "", ""},
    [ROLE_SCHEDULED_START] = {" scheduledstartsat ", "", ""},
    [ROLE_LIST] = {" pricelist ", "", ""},
};

const char *const topic_words[TOPIC_COUNT] = {
    [TOPIC_UNRELATED] =
        " *cost *purchas *wholesale *supplier *vendor buy buying *margin *profit *msrp rrp srp mrp "
        "map *recommended *suggested *listprice *competitor min minimum max maximum *shipping "
        "*freight *measure *forsale *saleok *discountable *showprice *hideprice id ids code type mode "
        "group rank count channel rating ek uvp *ekpreis *einkauf *einstand *kosten *lieferant *empf "
        "*listenpreis *grundpreis *versand *gruppe *rabattfähig *douan *achat *coût *conseillé "
        "*compra *acquisto *inkoop *advies *inköp *zakup *закуп *成本 *进价 *进货 *采购 "
        "*批发 *供货 *市场价 *建议 *吊牌 *运费 *评价 *原価 *仕入 ",
    [TOPIC_ORDINARY] =
        " *weight *grams kg *length *width *height *depth *size *volume *stock *inventory qty "
        "*quantity *pack *position *name *title *description *option *attribute *material *categor "
        "*image *barcode ean gtin upc *creat *updat *modif *delet *publish *visib *featured *allow "
        "*backorder *sold *review *download *virtual *gift *avail *deliver *releas *launch "
        "*bestbefore eta new news *design *opendate *archived *sellable *gewicht *länge *breite "
        "*höhe *inhalt *lager *bestand *menge vpe *vorrätig *erstellt *angelegt *geändert "
        "*veröffentlicht *sichtbar *hervorgehoben *erlaub *liefer *verfügbar *erschein mhd *haltbar "
        "*poids *peso *重量 *长度 *宽度 *高度 *库存 *数量 *有货 *创建 *更新 *修改 "
        "*发布 *上架 *状态 *推荐 *允许 *保质 *到货 ",
    [TOPIC_STATUS] = " *activ *enabled *status *online *aktiv ",
    [TOPIC_TAX] =
        " tax taxes taxable *taxrate *ecotax vat gst net gross mwst ust *steuer *netto *brutto tva ht "
        "ttc iva btw moms *税 ",
    [TOPIC_PRICE] = " *price *preis vk *prix tarif *precio pvp *prezz *prijs *preço *preco pris *cena *fiyat "
                    "*цена *价 *価 *가격 ",
    [TOPIC_SALE] = " sale *saleprice *special *promo *offer deal *clearance *angebot *aktion *sonder *solde "
                   "*oferta *offert saldi *aanbieding *erbjud *tilbud *kampan *akce *akci *indirim *할인 "
                   "*акци *促销 *活动 *特价 *秒杀 *セール ",
    [TOPIC_DISCOUNT] = " *discount *reduction *rebate =markdown *percentoff =off *surcharge *rabat *nachlass "
                       "*aufschlag *zuschlag *remise *réduction *descuento *desconto *sconto *korting *скидк "
                       "*折扣 *优惠 *立减 *割引 ",
    [TOPIC_PRICE_UNIT] =
        " *priceunit *pricingunit *priceqty *pricequantity *pricebasis *priceper *preispro *preisje "
        "=per =pe peinh *preiseinheit *preismenge *preisbasis *价格单位 *计价单位 "
        "*计价数量 ",
    [TOPIC_START] = " from *start *begin *effective ab von *开始 *生效 ",
    [TOPIC_END] = " to until till end ends *enddate *validto *expir *ablauf bis *ende *结束 *截止 *失效 ",
    [TOPIC_ARTICLE_NUMBER] =
        " sku art *artik *artic ref *refer *référ nr no *number *nummer *numer code *codi *código "
        "*kod *артикул *编号 *编码 *货号 ",
};

const char words_for_on[] =
    " 1 yes y true on x active ja j wahr aktiv oui vrai si sí sì sim tak ano igen kyllä evet "
    "да 是 はい ";
const char words_for_off[] =
    " 0 no n false off inactive nein falsch inaktiv non faux não nee nej nei nie ne nem ei "
    "hayır нет 否 いいえ ";

const char *const words_for_per[] = {"per", "pro", "je", "par", "por", "/", "每", NULL};

const char *const month_names[][12] = {
    {"january", "february", "march", "april", "may", "june", "july", "august", "september", "october",
     "november", "december"},
    {"januar", "februar", "märz", "april", "mai", "juni", "juli", "august", "september", "oktober",
     "november", "dezember"},
};
const size_t month_languages = G_N_ELEMENTS(month_names);

const struct shop shops[] = {
    /* Its other prices are those of other markets. */
    {"Shopify", .signature = " handle urlhandle ", .id = " variantsku sku ", .price = " variantprice price ",
     .unrelated = " *price "},
    {"WooCommerce",
     .signature = " visibilityincatalog soldindividually sichtbarkeitimkatalog nureinzelnverkaufen "
                  "在列表页可见 单独出售 ",
     .id = " sku artikelnummer 货号 "},
    {"Magento", .signature = " specialtodate specialpricetodate attributesetcode storeviewcode ",
     .id = " sku ", .unrelated = " *bundle ", .end_includes_day = true},
    /* Its unit price is that of a litre or a kilogram. */
    {"PrestaShop", .signature = " pricetaxexcluded pricetaxincluded taxrulesid taxruleid ",
     .price = " pricetaxexcluded pricetaxincluded ", .unrelated = " *unitprice *baseprice *expir "},
    {"Shopware 5", .signature = " pseudoprice pricegroup ", .id = " ordernumber ",
     .unrelated = " *baseprice *regulationprice "},
    {"Shopware 6", .signature = " purchasepricesnet covermediaurl saleschannel ", .id = " productnumber ",
     .price = " pricegross ", .unrelated = " *pricenet "},
    /* Its standard price is the cost. */
    {"Odoo", .signature = " defaultcode internalreference internereferenz 内部参考 ",
     .price = " listprice lstprice salesprice publicprice ", .unrelated = " *standardprice "},
    {"Wix", .signature = " handleid ", .id = " sku "},
    {"Squarespace", .signature = " productidnoneditable variantidnoneditable ", .id = " sku "},
    /* Its other prices are those of single locations. */
    {"Square", .signature = " variationname onlinesaleprice squareonlineitemvisibility ", .id = " sku ",
     .price = " price ", .unrelated = " *price *modifier "},
    {"Amazon", .signature = " sellersku händlersku 卖家sku asin1 feedproducttype ",
     .id = " sellersku itemsku händlersku 卖家sku ", .unrelated = " *business *quantity *progressive "},
    {"Google Merchant", .signature = " googleproductcategory imagelink salepriceeffectivedate bildlink ",
     .id = " id ", .unrelated = " *expir *installment *subscription *loyalty "},
    {0}};
