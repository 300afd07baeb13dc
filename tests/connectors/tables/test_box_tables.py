from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annograde.connectors.tables import read_table
from annograde.core import InputError, Invalid, ReadOptions

SIZE = (200, 100)


def boxes(dataset):
    fitted = (record.fitted(SIZE) for record in dataset.images)
    return [
        (record.name, region.label, pytest.approx(tuple(region.shape.bounds)))
        for record in fitted
        for _, region in record.regions()
    ]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("width,height,xmin,ymin,xmax,ymax", "200,100,150,10,190,40"),
        ("XMin,XMax,YMin,YMax", "0.75,0.95,0.1,0.4"),
        ("x1,y1,x2,y2", "150,10,190,40"),
        ("x0,y0,x1,y1", "150,10,190,40"),
        ("Roi.X1,Roi.Y1,Roi.X2,Roi.Y2", "150,10,190,40"),
        ("left,top,right,bottom", '"150,0",10,190,40'),
        ("xmin,ymin,xmax,ymax,width,height", "150,10,190,40,40,30"),
        ("x,y,width,height", "150,10,40,30"),
        ("width,height,x,y,w,h", "200,100,150,10,40,30"),
        ("bbox_x,bbox_y,bbox_width,bbox_height,image_width,image_height", "150,10,40,30,200,100"),
        ("x,y,w,h,image_width,image_height", "170,25,40,30,200,100"),
        ("x_center,y_center,w,h", ".85,.25,.2,.3"),
        ("x,y,w,h", ".85,.25,.2,.3"),
        ("left %,top %,width %,height %", "75,10,20,30"),
        ("width,height,bbox", '200,100,"[150.0, 10.0, 40.0, 30.0]"'),
        ("width,height,bbox", "200,100,150 10 190 40"),
        ("xyxy", '"(150, 10, 190, 40)"'),
    ],
)
def test_each_layout_gives_the_same_box(read, header, row):
    dataset = read(f"filename,class,{header}\na.png,dog,{row}\n")
    assert boxes(dataset) == [("a.png", "dog", (150, 10, 190, 40))]
    assert len(dataset.notes) == 1
    assert "read boxes from" in dataset.notes[0]


@pytest.mark.parametrize(
    "row",
    [
        '"1,960",900,"1,200",10.5,"1,260.0",40',
        '1.960,900,1.200,"10,5",1.260,40',
        "1 960,900,1 200,10.5,1'260,40",
    ],
)
def test_thousands_are_not_decimals(read, row):
    header = "image,width,height,x1,y1,x2,y2"
    (record,) = read(f"{header}\na,{row}\n").images
    (region,) = record.annotations[0].regions
    assert (record.size, region.shape.bounds) == ((1960, 900), (1200, 10.5, 1260, 40))


def test_many_ordered_numbers_in_one_cell_are_corners(read):
    rows = "".join(f'a.png,"[{at}, 10, {at + 40}, 40]"\n' for at in range(100, 130))
    assert boxes(read("image,bbox\n" + rows))[0] == ("a.png", None, (100, 10, 140, 40))


@pytest.mark.parametrize(
    ("header", "row", "why"),
    [
        ("x,y,w,h", ".5,.5,.2,.2", "could be corner and size or centre and size"),
        ("bbox", "10 10 50 60", "could be .* or corners; say which"),
        ("width,height,x1,y1,x2,y2", "640,480,10.5,20.5,50,60", "pixels or per cent"),
        ("width,height,x1,y1,x2,y2", "1.960,900,1.200,10,1.260,40", "without thousands separators"),
        ("x,y,w,h,angle", "10,10,50,60,30", "'angle' turns the boxes"),
        ("x1,y1,x2,y2,x3,y3,x4,y4", "10,10,50,10,50,60,10,60", "this geometry is not read"),
    ],
)
def test_numbers_that_could_mean_two_things_are_refused(read, header, row, why):
    with pytest.raises(InputError, match=why):
        read(f"image,label,{header}\na.png,dog,{row}\n")


def test_the_other_columns_of_a_box(read):
    dataset = read(
        "image_id,class_name,class_id,worker,seconds,split,score,iscrowd,pose,x1,y1,x2,y2\n"
        "a,dog,7,ann,12,valid,0.5,0,left,10,10,50,60\n"
        "a,cat,3,Ann,12,valid,,1,,20,10,50,60\n"
        "a,No finding,14,bob,3,valid,,,,NA,NA,NA,NA\n"
    )
    (record,) = dataset.images
    assert [(w.annotator, w.seconds, len(w.regions)) for w in record.annotations] == [
        ("ann", 12, 2),
        ("bob", 3, 0),
    ]
    assert [(r.id, r.confidence, r.crowd, r.attributes) for _, r in record.regions()] == [
        ("2", 0.5, False, {"pose": "left"}),
        ("3", None, True, {}),
    ]
    assert (record.split, dataset.classes) == ("val", {"cat": 3, "dog": 7})
    assert "passed over pose;" in dataset.notes[1]


def test_a_bad_box_is_not_taken_for_background(read):
    dataset = read("image,x1,y1,x2,y2\na,10,10,50,60\nb,10,,50,60\nc,50,10,10,60\n,10,10,50,60\n")
    shapes = [region.shape for record in dataset.images for _, region in record.regions()]
    assert [isinstance(shape, Invalid) for shape in shapes] == [False, True, True]
    assert [problem.what for problem in dataset.problems] == ["the row names no image"]


@settings(derandomize=True, deadline=None)
@given(
    header=st.sampled_from(
        ["x1,y1,x2,y2,width,height", "x,y,w,h,class_id,score", "bbox,width,height,user,split,time"]
    ),
    rows=st.lists(
        st.lists(
            st.sampled_from(
                ["", "NA", "0", "0.5", "-3", "40", "1e400", "1e99", "inf", "²", "1 2 3 4", "[]"]
            ),
            max_size=8,
        ),
        max_size=4,
    ),
)
def test_any_numbers_are_read_or_refused(tmp_path_factory, header, rows):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("\n".join([f"image,{header}", *map(",".join, rows)]), encoding="utf-8")
    with suppress(InputError):
        records = read_table(path, ReadOptions()).images
        assert sum(1 for record in records for _ in record.regions()) <= len(rows)
