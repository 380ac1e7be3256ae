import pytest

from napari_wbc.evaluation import read_labeled

IMAGES = "image,split,cell_type\na.png,val,immature_granulocyte\nb.jpg,train,none\né.png,check,\n"
BOXES = "image,kind,x0,y0,x1,y1\na.png,wbc,10.5,11,20,21\né.png,rbc,1,2,30,40\n"

AS_SAVED = {
    "clean": lambda text: text,
    "excel": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "european": lambda text: "sep=;\n" + text.replace(",", ";").replace(".5", ",5"),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: text.replace(",", " ,\u00a0"),
    "quoted": lambda text: '"' + text.strip().replace(",", '", "').replace("\n", '"\n"') + '"',
    "capitals": lambda text: text.upper().replace("_", " "),
    "title and blank rows": lambda text: "Smears, May\n,,\n" + text.replace("\n", ",,\n,,\n\n"),
    "pasted twice": lambda text: text + text,
    "typed": lambda text: text.replace("val", "val.").replace("wbc", "\uff57bc"),
    "short rows": lambda text: text.replace(",\n", "\n"),
    "not available": lambda text: text.replace(",\n", ",N/A\n"),
    "index column": lambda text: "".join(f",{line}\n" for line in text.splitlines()),
    "paths": lambda text: text.replace("a.png", r"C:\smears\a.png").replace("é.png", "e\u0301"),
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_tables_read_the_same_however_they_were_saved(form, folder):
    (folder / "images.csv").write_bytes(AS_SAVED[form](IMAGES).encode())
    (folder / "boxes.csv").write_bytes(AS_SAVED[form](BOXES).encode())
    assert [
        (image.path.name, image.split, image.cell_type, image.wbc_boxes, image.rbc_boxes)
        for image in read_labeled(folder)
    ] == [
        ("a.png", "val", "immature_granulocyte", ((10.5, 11, 20, 21),), ()),
        ("é.png", "check", "", (), ((1, 2, 30, 40),)),
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("images.csv", IMAGES.replace("none", "neut").encode(), "line 3: cell_type is 'neut'"),
        ("images.csv", IMAGES.replace("b.jpg", "c.jpg").encode(), "line 3: .*named 'c.jpg'"),
        ("images.csv", (IMAGES + "a.png,val,blast").encode(), "line 5: a.png is listed before"),
        ("images.csv", IMAGES.replace("none", '"none').encode(), "quotation marks"),
        ("images.csv", IMAGES.encode("cp1252"), "line 4: .*CSV UTF-8"),
        ("images.csv", IMAGES.encode("utf-16"), "CSV UTF-8"),
        ("images.csv", b"image,split,cell_type\n", "lists no image"),
        ("boxes.csv", BOXES.replace("x1,y1", "w,h").encode(), "columns image,kind,x0,y0,x1,y1"),
        ("boxes.csv", BOXES.replace("10.5", "10,5").encode(), "line 2: there are 7 fields"),
        ("boxes.csv", BOXES.replace("10.5", '"1,050"').encode(), "thousands or a fraction"),
        ("boxes.csv", BOXES.replace("10.5", "nan").encode(), "x0 is 'nan'"),
        ("boxes.csv", BOXES.replace("10.5", "25").encode(), "top left corner"),
        ("boxes.csv", BOXES.replace("wbc", "cell").encode(), "one of wbc, rbc, platelet"),
        ("masks/z.png", b"", "no image named 'z'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_label_that_cannot_be_understood_is_named(name, content, message, folder):
    (folder / name).write_bytes(content)
    with pytest.raises(ValueError, match=message) as error:
        read_labeled(folder)
    assert str(folder / name) in str(error.value)


def test_training_images_are_scored_only_when_named(folder):
    (folder / "images.csv").write_text(IMAGES, "utf-8")
    assert [image.path.name for image in read_labeled(folder, "Train")] == ["b.jpg"]
    with pytest.raises(ValueError, match="split test; its splits: check, train, val"):
        read_labeled(folder, ["val", "test"])


def test_a_folder_without_labels_or_images_is_refused(folder):
    with pytest.raises(ValueError, match="No image has a label"):
        read_labeled(folder)
    with pytest.raises(ValueError, match="folder named images"):
        read_labeled(folder / "images")
