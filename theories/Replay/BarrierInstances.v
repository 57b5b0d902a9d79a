(** * Meetings in a replay
    Not trusted. The n-th arrivals of a group share a barrier instance. The first thread to leave it checks that
    nobody is missing and joins the clocks, and the others reuse that work. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Properties Tables Interleaving Clocks Traces.
Import ListNotations.

(** [offers] has the lane and the value of each arriver. *)
Record instance : Type :=
  BarrierInstance { arrivers : list note; offers : list (Z * Z); is_full : bool; gathered : option view }.

Definition instance_at (instances : table instance) (key : positive) : instance :=
  get (BarrierInstance [] [] false None) key instances.

Definition value_given (nt : note) : Z := match action nt with Arrives _ value => value | _ => 0%Z end.

(** A shuffle from a lane that did not come gives zero. *)
Definition answer_to (kind : collective) (given : list (Z * Z)) (source : Z) : Z :=
  let voters := filter (fun offer : Z * Z => votes kind source (snd offer)) in
  match kind with
  | Sync => 0
  | Tally => Z.of_nat (length (voters given))
  | Ballot | Match => fold_right (fun offer bits => Z.lor (2 ^ fst offer) bits) 0 (voters given)
  | Shuffle => match find (fun offer => fst offer =? source) given with Some offer => snd offer | None => 0 end
  end%Z.

Definition is_answer (kind : collective) (given : list (Z * Z)) (source answer : Z) : bool :=
  match kind with
  | Shuffle => forallb (fun offer => if fst offer =? source then answer =? snd offer else true) given
  | _ => answer =? answer_to kind given source
  end%Z.

(** The set of the threads, unless one occurs twice. *)
Fixpoint census (threads : list thread) : option (table bool) :=
  match threads with
  | [] => Some blank
  | t :: rest =>
      match census rest with
      | Some present => if get false (thread_key t) present then None else Some (put (thread_key t) true present)
      | None => None
      end
  end.

Section BarrierInstances.
Variables (c : contract) (L : launch).

Definition is_launched (t : thread) : bool :=
  let within n i := ((0 <=? n) &&& (n <? input L i))%Z in
  (within (thread_x t) 1 &&& within (thread_y t) 2 &&& within (thread_z t) 3 &&&
   within (block_x t) 4 &&& within (block_y t) 5 &&& within (block_z t) 6)%positive.

Definition of_rank (t : thread) (r : Z) : thread :=
  let (row, x) := Z.div_eucl r (input L 1) in
  let (z, y) := Z.div_eucl row (input L 2) in
  Thread x y z (block_x t) (block_y t) (block_z t).

Definition invited (t : thread) (g : group) : list thread :=
  map (of_rank t) match g with WholeBlock => span 0 (input L 1 * (input L 2 * input L 3))
    | Lanes _ => span (32 * warp L t) 32 end.

Definition instance_key (t : thread) (g : group) (round : nat) : positive :=
  block_key t (tag (Z.of_nat round)
                match g with WholeBlock => 1 | Lanes mask => (tag (warp L t) (number_key mask))~0 end)%positive.

Definition nobody_missing (known : traces) (t : thread) (g : group) (notes : list note) : bool :=
  match census (map author notes) with
  | Some present =>
      forallb (fun u => get false (thread_key u) present ||| negb (is_launched u &&& member L g t u) |||
                        early_exit c &&& existsb is_return (trace_of known u)) (invited t g)
  | None => false
  end.

Definition arrive (known : traces) (nt : note) (instances : table instance) : option (table instance) :=
  match action nt with
  | Arrives (Meeting _ _ g) value =>
      let key := instance_key (author nt) g (round_of known (author nt) g) in
      let old := instance_at instances key in
      if member L g (author nt) (author nt)
      then Some (put key (BarrierInstance (nt :: arrivers old) ((lane L (author nt), value) ::
          offers old) false None) instances)
      else None
  | _ => Some instances
  end.

(** Oldest first: the first to arrive tends to be the anchor of the others' views. *)
Definition gather (now : N) (t : thread) (old : instance) : view :=
  match gathered old with Some shared => shared | None => learn now t (rev_append (arrivers old) []) no_view end.

(** The barrier instances after a departure, and what it learns. *)
Definition leave (known : traces) (now : N) (t : thread) (m : meeting) (source answer : Z) (instances : table instance)
  : option (table instance * option view) :=
  match round_of known t (group_of m) with
  | O => None
  | S round =>
      let key := instance_key t (group_of m) round in
      let old := instance_at instances key in
      if (is_full old ||| nobody_missing known t (group_of m) (arrivers old)) &&&
        is_answer (kind_of m) (offers old) source answer
      then let shared := if orders_memory m then Some (gather now t old) else None in
           Some (put key (BarrierInstance (arrivers old) (offers old) true shared) instances, shared)
      else None
  end.

Lemma is_launched_iff (t : thread) : is_launched t = true <-> launched L t.
Proof. unfold is_launched, launched. rewrite !both_true, !Z.leb_le, !Z.ltb_lt. tauto. Qed.

Lemma is_answer_sound (kind : collective) (given : list (Z * Z)) (source answer : Z) :
  is_answer kind given source answer = true -> answers kind given source answer.
Proof.
  destruct kind; try apply Z.eqb_eq. cbn. rewrite forallb_forall. intros checked value offered%checked.
  cbn in offered. rewrite Z.eqb_refl in offered. now apply Z.eqb_eq.
Qed.

Lemma census_sound (threads : list thread) (present : table bool) :
  census threads = Some present -> NoDup threads /\ forall u, get false (thread_key u) present = true <-> In u threads.
Proof.
  revert present. induction threads as [|t rest IH]; intros present; cbn [census].
  - intros [= <-]. split; [constructor|]. intros u. now rewrite get_blank.
  - destruct census as [others|]; [|easy]. destruct (IH _ eq_refl) as [unique listed].
    destruct get eqn:fresh; [easy|]. intros [= <-]. split; [constructor; [rewrite <- listed; congruence|easy]|].
    intros u. rewrite get_put_thread. cbn [In]. rewrite <- listed. destruct (same_thread_spec t u); tauto.
Qed.

Lemma member_invited (t u : thread) (g : group) : launched L u -> member L g t u = true -> In u (invited t g).
Proof.
  intros (x & y & z & _) [(bx & by' & bz)%same_block_iff inside]%andb_prop. apply in_map_iff. exists (rank L u). split.
  - assert (divide : forall r d q, (0 <= r < d)%Z -> Z.div_eucl (r + d * q) d = (q, r)).
    { intros r d q below. pose proof (Z.div_unique_pos (r + d * q) d q r below) as quotient.
      pose proof (Z.mod_unique_pos (r + d * q) d q r below) as remainder. unfold Z.div, Z.modulo in *.
      destruct Z.div_eucl. f_equal; lia. }
    unfold of_rank, rank. rewrite !divide, bx, by', bz by easy. now destruct u.
  - destruct g as [|mask]; apply in_span.
    + assert (row : (0 <= thread_y u + input L 2 * thread_z u < input L 2 * input L 3)%Z) by (clear - y z; nia).
      unfold rank. revert row. generalize (thread_y u + input L 2 * thread_z u)%Z (input L 2 * input L 3)%Z. clear - x.
      nia.
    + apply andb_prop in inside as [->%Z.eqb_eq _]. unfold warp. clear. Z.div_mod_to_equations. lia.
Qed.

Lemma instance_key_injective (t u : thread) (g h : group) (r s : nat) :
  instance_key t g r = instance_key u h s -> g = h /\ r = s /\ forall v, member L g t v = member L g u v.
Proof.
  intros [(bx & by' & bz)%same_block_iff [->%Nat2Z.inj equal]%tag_injective]%block_key_iff.
  unfold member, same_block. rewrite bx, by', bz. destruct g, h; try easy.
  now injection equal as [-> ->%number_key_injective]%tag_injective.
Qed.

Lemma member_instance (t u : thread) (g : group) (r : nat) :
  member L g t u = true -> instance_key t g r = instance_key u g r.
Proof.
  intros [together inside]%andb_prop. apply block_key_iff. split; [easy|]. destruct g; [easy|].
  now apply andb_prop in inside as [->%Z.eqb_eq _].
Qed.

Variables (k : kernel) (G : execution).

Definition enters (key : positive) (i : nat) : Prop :=
  exists u m value, occurs G i u (Arrives m value) /\ member L (group_of m) u u = true /\
                    instance_key u (group_of m) (arrivals_before G i u (group_of m)) = key.

Definition attended (n : nat) (key : positive) (notes : list note) : Prop :=
  NoDup (map author notes) /\
  forall t g round u, instance_key t g round = key -> launched L u -> member L g t u = true ->
    In u (map author notes) \/ (early_exit c = true /\ exists i, i < n /\ occurs G i u Returns).

Definition is_instance (n : nat) (key : positive) (r : instance) : Prop :=
  lists k L G (arrivers r) (fun i => i < n /\ enters key i) /\
  offers r = map (fun nt => (lane L (author nt), value_given nt)) (arrivers r) /\
  (is_full r = true -> attended n key (arrivers r)) /\
  forall shared, gathered r = Some shared -> shows k L G shared (fun i => i < n /\ enters key i).

Definition are_instances (n : nat) (instances : table instance) : Prop :=
  forall key, is_instance n key (instance_at instances key).

Lemma are_instances_start : are_instances 0 blank.
Proof. intros key. unfold instance_at. rewrite get_blank. split; [apply lists_nil; lia|easy]. Qed.

Lemma is_instance_skip (n : nat) (key : positive) (r : instance) :
  is_instance n key r -> ~ enters key n -> is_instance (S n) key r.
Proof.
  intros (listed & offered & full & shown) elsewhere. split; [now apply lists_skip|]. split; [easy|]. split.
  - intros [unique everyone]%full. split; [easy|]. intros t g round u same inside near.
    destruct (everyone t g round u same inside near) as [came|(allowed & i & before & gone)]; [now left|].
    right. split; [easy|]. exists i. auto.
  - intros shared old%shown. exact (shows_iff old (before_next _ _ elsewhere)).
Qed.

Lemma are_instances_arrive (known : traces) (nt : note) (instances after : table instance) :
  genuine k L G nt -> are_traces G (index nt) known -> are_instances (index nt) instances ->
  arrive known nt instances = Some after -> are_instances (S (index nt)) after.
Proof.
  intros real counted valid. pose proof (proj1 real) as here. unfold arrive.
  destruct (action nt) as [| | |[name kind g] value| | |] eqn:label;
    try (intros [= <-] key; apply is_instance_skip; [apply valid|]; intros (u & n & v & again & _);
         now destruct (occurs_unique here again)).
  destruct member eqn:inside; [|easy]. rewrite (round_of_arrivals _ _ _ counted). set (own := instance_key _ _ _).
  intros [= <-] key. unfold instance_at at 1. destruct (Pos.eq_dec key own) as [->|other].
  - rewrite get_put_same. destruct (valid own) as (listed & offered & _). split; [|split; [|easy]].
    + apply (lists_extend real listed). now exists (author nt), (Meeting name kind g), value.
    + cbn [offers arrivers map]. unfold value_given at 1. now rewrite label, offered.
  - rewrite get_put_other by easy. apply is_instance_skip; [apply valid|]. intros (u & n & v & again & _ & same).
    destruct (occurs_unique here again) as [<- [= <- <-]]. now apply other.
Qed.

Lemma nobody_missing_sound (n : nat) (known : traces) (t : thread) (g : group) (round : nat) (notes : list note) :
  are_traces G n known -> nobody_missing known t g notes = true -> attended n (instance_key t g round) notes.
Proof.
  intros counted. unfold nobody_missing. destruct census as [present|] eqn:counting; [|easy].
  apply census_sound in counting as [unique listed]. rewrite forallb_forall. intros checked. split; [easy|].
  intros v h other u (-> & _ & same)%instance_key_injective inside near. rewrite same in near.
  specialize (checked u (member_invited _ _ _ inside near)).
  rewrite (proj2 (is_launched_iff u) inside), near in checked.
  apply either_true in checked as [[came%listed|[=]]%either_true|[allowed gone%(has_returned _ _ _ counted)]%both_true];
    auto.
Qed.

Section Departure.
Variables (n round : nat) (t : thread) (m : meeting) (source answer : Z).
Hypotheses (here : occurs G n t (Leaves m source answer)) (counted : arrivals_before G n t (group_of m) = S round).
Local Notation key := (instance_key t (group_of m) round).

Lemma awaited_iff (i : nat) (u : thread) (value : Z) :
  awaited L G n i u value <-> (i < n /\ enters key i) /\ exists joined, occurs G i u (Arrives joined value).
Proof.
  split.
  - intros (v & other & s & a & joined & again & there & before & same & near & count).
    destruct (occurs_unique here again) as [<- [= <- <- <-]]. split; [|eauto]. split; [easy|].
    pose proof (member_instance _ _ _ round near) as together.
    destruct (instance_key_injective _ _ _ _ _ _ together) as (_ & _ & alike).
    exists u, joined, value. rewrite same, <- alike, together. repeat split; [easy..|]. f_equal. congruence.
  - intros [[before (v & joined & offered & there & inside & (same & count & alike)%instance_key_injective)]
            [other again]].
    destruct (occurs_unique there again) as [-> [= <- ->]]. exists t, m, source, answer, joined.
    rewrite counted, <- same, <- alike, count. easy.
Qed.

Lemma barrier_edge_iff (i : nat) : barrier_edge L G i n <-> orders_memory m = true /\ i < n /\ enters key i.
Proof.
  split.
  - intros (u & value & v & other & s & a & [inside _]%awaited_iff & again & orders).
    now destruct (occurs_unique here again) as [_ [= <- _ _]].
  - intros (orders & inside). pose proof inside as (_ & u & joined & value & there & _).
    exists u, value, t, m, source, answer. rewrite awaited_iff. eauto.
Qed.

Lemma guests_awaited (notes : list note) (u : thread) (value : Z) :
  lists k L G notes (fun i => i < n /\ enters key i) ->
  In (u, value) (map (fun nt => (author nt, value_given nt)) notes) <-> exists i, awaited L G n i u value.
Proof.
  intros [sound complete]. rewrite in_map_iff. setoid_rewrite awaited_iff. unfold value_given. split.
  - intros (nt & [= <- <-] & [[there _] inside]%sound). exists (index nt). split; [easy|].
    destruct inside as (_ & v & joined & offered & again & _). destruct (occurs_unique there again) as [-> ->]. eauto.
  - intros (i & (nt & found & <-)%complete & joined & there). exists nt. split; [|easy].
    now destruct (occurs_unique (proj1 (proj1 (sound _ found))) there) as [-> ->].
Qed.

Lemma gather_shows (now : N) (old : instance) :
  n = N.to_nat now -> orders_memory m = true -> is_instance n key old ->
  shows k L G (gather now t old) (fun i => i < n /\ enters key i).
Proof.
  intros time orders (listed & _ & _ & shown). unfold gather. destruct (gathered old); [auto|].
  eapply shows_iff;
    [apply shows_learn with (P := fun _ => False); [|now apply shows_nothing|exact (lists_rev listed)|]|tauto];
    rewrite <- time.
  - now exists (Leaves m source answer).
  - intros a [[]|inside]. apply Relation_Operators.t_step. right. right. now apply barrier_edge_iff.
Qed.
End Departure.
End BarrierInstances.

Lemma leave_sound (k : kernel) (c : contract) (L : launch) (all : list event) (G := interleaving k all)
  (known : traces) (now : N) (n := N.to_nat now) (t : thread) (m : meeting) (source answer : Z)
  (instances after : table instance) (learnt : option view) :
  occurs G n t (Leaves m source answer) -> are_traces G n known -> are_instances c L k G n instances ->
  leave c L known now t m source answer instances = Some (after, learnt) ->
  are_instances c L k G n after /\ may_leave k c L all n /\
  match learnt with
  | Some shared => shows k L G shared (fun i => barrier_edge L G i n)
  | None => forall i, ~ barrier_edge L G i n
  end.
Proof.
  intros here trace valid. unfold leave. rewrite (round_of_arrivals _ _ _ trace).
  destruct arrivals_before as [|round] eqn:counted; [easy|]. set (key := instance_key _ _ _ _).
  destruct (_ &&& _) eqn:checked; [|easy]. apply both_true in checked as [ready answered%is_answer_sound].
  pose proof (valid key) as (listed & offered & full & _).
  assert (everyone : attended c L G n key (arrivers (instance_at instances key))).
  { apply either_true in ready as [cached|checked]; [auto|now apply (nobody_missing_sound _ _ _ _ known)]. }
  pose proof (fun orders => gather_shows c L k G _ _ _ _ _ _ here counted now _ eq_refl orders (valid key)) as shown.
  pose proof (barrier_edge_iff L G _ _ _ _ _ _ here counted) as edges.
  pose proof (fun u value => guests_awaited L k G _ _ _ _ _ _ here counted _ u value listed) as came.
  intros [= <- <-]. split; [|split].
  - intros other. unfold instance_at at 1.
    destruct (Pos.eq_dec other key) as [->|differs]; [|rewrite get_put_other by easy; apply valid].
    rewrite get_put_same. repeat (split; [easy|]). cbn [gathered]. destruct orders_memory; [|easy].
    intros shared [= <-]. auto.
  - intros u other s a again. destruct (occurs_unique here again) as [<- [= <- <- <-]].
    destruct everyone as [unique everyone]. split.
    + intros u inside near.
      destruct (everyone _ _ _ u eq_refl inside near) as [(nt & <- & found)%in_map_iff|gone]; [left|now right].
      destruct (proj1 (came (author nt) (value_given nt))) as [i waited]; [apply in_map_iff|]; eauto.
    + eexists. split; [|split; [exact came|]]; [apply (NoDup_map_inv fst)|]; rewrite map_map; [exact unique|].
      now rewrite offered in answered.
  - destruct orders_memory; [apply (shows_iff (shown eq_refl))|]; intros i; rewrite edges; [tauto|easy].
Qed.
